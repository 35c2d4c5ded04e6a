# Makes what the systems are built from, and keeps it in $KEPT for the next run. Debian's packages come from where
# debootstrap and this machine's apt take them.

# keep NAME COMMAND... has the command fill the folder that it gets as its last argument, unless that has been done.
keep() {
  local folder=$KEPT/$1
  [[ -d $folder ]] && return
  echo "systems: making $1, once" >&2
  rm -rf --one-file-system "$folder.part" && mkdir -p "$folder.part"
  "${@:2}" "$folder.part" >"$folder.log" 2>&1 || { tail -20 "$folder.log" >&2 && return 1; }
  mv "$folder.part" "$folder"
}

# bootstrap SUITE FOLDER makes Debian as its slim images have it. What debootstrap mounts ends with the namespace.
bootstrap() { unshare --mount debootstrap --variant=minbase "$1" "$2" && rm -f "$2"/var/cache/apt/archives/*.deb; }

# unpack PACKAGE... FOLDER, without installing them here.
unpack() (
  cd "${!#}" && apt-get download "${@:1:$#-1}" || exit
  for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package" || exit; done
)

# Alpine is musl and BusyBox, and so is this.
make_musl_root() {
  apt-get update && unpack musl busybox-static "$1" && mkdir "$1"/{dev,opt,proc,sys,tmp} && touch "$1/etc/hosts" &&
    chroot "$1" /bin/busybox --install -s /bin && ln -s /bin/env "$1/usr/bin/"
}

unpack_kernel() {
  apt-get update &&
    unpack "$(apt-cache depends "linux-image-cloud-$(dpkg --print-architecture)" | awk '/Depends/ { print $2 }')" "$1"
}

# The virtual machine is Debian 12 with a container engine.
make_engine_root() {
  cp -a "$KEPT/debian-12/." "$1" && DEBIAN_FRONTEND=noninteractive chroot "$1" \
    sh -c 'apt-get install --yes --no-install-recommends podman crun iproute2 kmod && apt-get clean'
}

# debian 12|13|unstable
debian() {
  local -A suites=([12]=bookworm [13]=trixie [unstable]=unstable)
  keep "debian-$1" bootstrap "${suites[$1]}"
}
