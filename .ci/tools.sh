# Installers for the scripts in setup/. Programs that Debian lacks go to a per-user cache.
export DRIFTGATE_TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/driftgate/tools"
mkdir -p "$DRIFTGATE_TOOLS/bin"
export PATH="$PATH:$DRIFTGATE_TOOLS/bin"

from_debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# from_conda PACKAGE PROGRAM [NAME]: puts the package's PROGRAM on the PATH as NAME.
from_conda() {
  local link="$DRIFTGATE_TOOLS/bin/${3:-$2}" prefix="$DRIFTGATE_TOOLS/conda/${3:-$2}"
  [ -x "$link" ] && return
  micromamba create -y -q -p "$prefix" -c conda-forge "$1"
  ln -sf "$prefix/bin/$2" "$link"
}

# from_pypi NAME PACKAGE...: puts a Python that has those packages on the PATH as NAME.
from_pypi() {
  local program="$DRIFTGATE_TOOLS/bin/$1" prefix="$DRIFTGATE_TOOLS/$1"
  [ -x "$program" ] && return
  from_debian python3-venv
  python3 -m venv "$prefix"
  "$prefix/bin/pip" install -q "${@:2}"
  # Through a symbolic link Python would not find its virtual environment.
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$prefix/bin/python" >"$program"
  chmod +x "$program"
}
