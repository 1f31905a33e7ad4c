# The tests start their own instances from Debian's binaries.
from_debian postgresql
