# shellcheck shell=bash disable=SC2034,SC2154
# What scripts/build-dist does for x86-64 Windows.

scripts/install-windows-packages
windows=$PWD/build/packages/win-64
archive_tag=windows-x86_64
cmake_options+=(-DCMAKE_TOOLCHAIN_FILE="$recipe/toolchain.cmake")

version_of() {
    dpkg-query -W -f '${Version}' "$1"
}

source_version_of() {
    dpkg-parsechangelog --file "$windows/sources/$1/debian/changelog" --show-field Version
}

# What is compiled or linked into our files.
origins=(
    --other-prefixes "$windows"/{prefix,mingw}
    --built-in cuda-nvvm-tools mingw-w64-ucrt-x86_64-{crt,winpthreads}-git
    --other gcc 15 'GPL-3.0-only WITH GCC-exception-3.1' "$prefix/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"
    --other dlpack "$(version_of libdlpack-dev)" Apache-2.0 /usr/share/common-licenses/Apache-2.0
    --other highway "$(version_of libhwy-dev)" Apache-2.0 /usr/share/common-licenses/Apache-2.0
    --other jansson "$(source_version_of jansson)" MIT "$windows/sources/jansson/LICENSE"
    --other minizip "$(source_version_of zlib)" Zlib "$windows/sources/zlib/debian/copyright"
)

prepare_prefix() {
    :
}

# Copies beside a program the DLLs that it needs and Windows lacks, and adds them to `carried`.
carry_beside() {
    local name source
    for name in $(llvm-readobj-19 --needed-libs "$1" | sed -n '/^ *api-ms-/d; s/^  //p'); do
        source=$(find "$windows/prefix"{/Library/bin,} -maxdepth 1 -iname "$name" -print -quit)
        [[ $source && ! -e ${1%/*}/${source##*/} ]] || continue
        cp "$source" "${1%/*}"
        carried+=("${1%/*}/${source##*/}")
        carry_beside "${carried[-1]}"
    done
}

# These three are as for Linux. Only the command needs DLLs, and it is a process of its own, so
# their names cannot clash with those of another wheel.
repair_wheel() {
    "$tools/wheel" unpack --dest "$stage" "${1%/*}/$("$tools/wheel" tags --platform-tag win_amd64 "$1")"
    carried=()
    carry_beside "$2/ridgeline/native/ridge.exe"
}

carry_libraries() {
    carried=()
    carry_beside "$1/bin/ridge.exe"
}

pack_archive() {
    cmake -E chdir "${1%/*}" cmake -E tar cf "$PWD/$2/${1##*/}.zip" --format=zip "${1##*/}"
}
