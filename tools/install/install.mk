# make install, make uninstall and make deb; docs/install.md has the layout.

PREFIX ?= /usr/local

.PHONY: install uninstall deb

# Through the environment, a path may hold spaces and quotes.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)

install: all
	@sh tools/install/install.sh install $(BUILD)

uninstall:
	@sh tools/install/install.sh uninstall

deb: all
	@sh tools/packages.sh check deb && sh tools/install/deb.sh $(BUILD)
