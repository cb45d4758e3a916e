#!/usr/bin/env bash
# image.sh TAG SCRATCH: makes the tests' image from apt's own mirror, so that CI pulls from no registry.
set -euo pipefail
root="$2/root"
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
mirror_of() { apt-get indextargets --format '$(REPO_URI)' "Release: $suite" | sed -n 1p; }
[ -n "$(mirror_of)" ] || apt-get update -qq

debootstrap --variant=minbase --include=git,patch,python3,python3-pip,procps,ca-certificates "$suite" "$root" "$(mirror_of)" \
  >"$2/debootstrap.log" 2>&1 || { tail "$2/debootstrap.log"; exit 1; }
rm -rf "$root"/var/cache/apt/archives/*.deb
timeout 60 bash -c 'until docker info >/dev/null 2>&1; do sleep 1; done'
tar -C "$root" -c . | docker import - "$1"
