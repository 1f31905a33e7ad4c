# prometheus and promtool
from_debian prometheus
