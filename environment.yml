# The build environment, which ./dev makes on first use.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Libraries. V8 comes from the nodejs package's libnode. To change it or the sysroot, see js-api/libnode/README.md.
  - nodejs=26.10.0
  - icu=78.3
  - openssl=3.6.5
  - zlib=1.3.2
  - brotli=1.2.1
  - capnproto=1.5.0
  - libuv=1.52.1
  - fmt=12.2.0
  - libseccomp=2.6.0
  - cli11=2.7.2
  - nlohmann_json=3.12.0
  - websocketpp=0.8.2
  - gtest=1.18.0
  - ftxui=6.1.9
  # The Python client.
  - python=3.11.17
  - nanobind=2.12.0
  - ruff=0.16.9
  - mypy=2.3.0
  - pytest=9.1.1
  - pip=26.2.1
  - setuptools=84.0.0
  - wheel=0.48.0
  # Tools.
  - gxx_linux-64=15.2.0
  - sysroot_linux-64=2.34
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - mold=2.40.4
  - clang-tools=22.1.0
  - patchelf=0.19.2
  # What tests start.
  - postgresql=18.6
  - tmux=3.6a
  - valkey-server=9.1.0
  # For libFuzzer.
  - clangxx=22.1.0
  - compiler-rt=22.1.0
