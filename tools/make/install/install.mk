# make install, make uninstall and make deb; docs/install.md has the layout.

PREFIX ?= /usr/local

.PHONY: install uninstall deb

# Through the environment, a path may hold spaces and quotes.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)

install: all
	@sh tools/make/install/install.sh install $(BUILD)

uninstall:
	@sh tools/make/install/install.sh uninstall

deb: all
	@sh tools/make/packages.sh check deb && sh tools/make/install/deb.sh $(BUILD)
