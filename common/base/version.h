#pragma once

#define RONDO_VERSION "0.2.0"
