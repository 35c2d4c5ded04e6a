"""Makes the wheel from a folder in which everything is built already. The rest of its metadata is in pyproject.toml."""

import os
import platform

from setuptools import Distribution, setup


class Compiled(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=os.environ["BULKHEAD_VERSION"],
    packages=["bulkhead"],
    package_data={"bulkhead": ["*.so", "*.pyi", "py.typed", "runtime/**"]},
    distclass=Compiled,
    # It has a module for each Python from 3.10 on. The version of glibc is that of the sysroot in environment.yml.
    options={"bdist_wheel": {"py_limited_api": "cp310", "plat_name": f"manylinux_2_34_{platform.machine()}"}},
)
