"""Makes the wheel from a folder in which everything is built already. The rest of its metadata is in pyproject.toml."""

import os

from setuptools import Distribution, setup


class Compiled(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=os.environ["BULKHEAD_VERSION"],
    packages=["bulkhead"],
    package_data={"bulkhead": ["*.so", "*.pyi", "py.typed", "runtime/**"]},
    distclass=Compiled,
    # The version of glibc is that of the sysroot in environment.yml.
    options={"bdist_wheel": {"plat_name": "manylinux_2_34_x86_64"}},
)
