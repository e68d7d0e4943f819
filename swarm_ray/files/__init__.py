"""Files on a disk or at an address, whatever they hold."""
