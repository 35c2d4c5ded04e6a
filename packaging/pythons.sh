# The Pythons that the wheel serves.
declare -A PYTHONS=([3.10]=3.10.22 [3.11]=3.11.17 [3.12]=3.12.15 [3.13]=3.13.16 [3.14]=3.14.8)

# provide_python VERSION puts it in build/pythons/VERSION. The current folder is the checkout.
provide_python() { tools/provide "build/pythons/$1" "python=${PYTHONS[$1]}" pytest=9.1.1; }
