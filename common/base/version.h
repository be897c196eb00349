#pragma once

#define RONDO_VERSION "0.1.0"
