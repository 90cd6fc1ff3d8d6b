# shellcheck shell=bash

# archive_image ROOT OUT.tar NAME:TAG [OPTION…] makes the folder ROOT an image of one layer, with `umoci config`'s OPTIONs.
# The tar is in Docker's format, the only one that containerd, Podman and every release of Docker all load.
archive_image() (
  local root=$1 out=$2 name=$3 tool work
  shift 3
  for tool in umoci skopeo; do
    command -v "$tool" >/dev/null || { echo "$0: $tool is missing; Debian's package has the same name" >&2 && exit 1; }
  done
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  umoci init --layout "$work/layout"
  umoci new --image "$work/layout:image"
  # --rootless gives the caller's files to the image's root.
  umoci insert --rootless --image "$work/layout:image" "$root" /
  umoci config --image "$work/layout:image" "$@"
  skopeo --tmpdir "$work" copy --quiet "oci:$work/layout:image" "docker-archive:$work/image.tar:$name"
  cp "$work/image.tar" "$out"
)
