# shellcheck shell=bash disable=SC2034,SC2154
# What scripts/build-dist does for x86-64 Linux with glibc 2.28 or later.

package_lists+=("$recipe/packages.txt")
requirements=(auditwheel)
archive_tag=linux-x86_64

# What is compiled or linked into our files: DLPack's header, GCC's runtime, CUDA's maths for the
# kernels, Expat and MiniZip.
origins=(
    --built-in dlpack gcc_impl_linux-64 cuda-nvvm-tools expat
    --other minizip "$(dpkg-query -W -f '${Version}' libminizip-dev)" Zlib
    /usr/share/doc/libminizip-dev/copyright
)

cmake_options+=(
    -DCMAKE_C_COMPILER="$compilers-gcc" -DCMAKE_CXX_COMPILER="$compilers-g++"
    -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_BUILD_RPATH="$prefix/lib" -DCMAKE_INSTALL_LIBDIR=lib
    # The libstdc++ of systems with glibc 2.28 cannot convert floats. What is linked in stays
    # hidden from the libraries that use theirs.
    "-DCMAKE_EXE_LINKER_FLAGS=-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL"
)

prepare_prefix() {
    # Stops conda's GCC from writing the prefix into all that it links, where users would search it.
    sed -i 's/%{!static:-rpath [^}]*}//' "$prefix"/lib/gcc/*/*/specs
    # auditwheel would leave Expat to the system, which may lack it. This leaves the static one.
    rm "$prefix/lib/libexpat.so"
    # conda-forge's MiniZip is a fork that brings libiconv, under the LGPL, so Debian's is linked in.
    ln -s /usr/include/minizip "$prefix/include"
    ln -s /usr/lib/x86_64-linux-gnu/libminizip.a "$prefix/lib"
}

# Unpacks a wheel as the given tree in $stage, with the libraries that it needs, and lists those in
# `carried`.
repair_wheel() {
    PATH=$prefix/bin:$PATH LD_LIBRARY_PATH=$prefix/lib \
        "$tools/auditwheel" repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$stage" "$1"
    "$tools/wheel" unpack --dest "$stage" "$stage"/*.whl
    carried=("$2"/ridgeline.libs/*)
}

# Copies what an installed tree needs into it, and lists the copies in `carried`. As in a wheel,
# GCC's shared libraries are the system's, since they are under the GPL.
carry_libraries() {
    local folder=$1/lib/ridgeline libraries library
    libraries=$(LD_LIBRARY_PATH=$prefix/lib ldd "$1/bin/ridge" "$1/lib/libridgeline.so" |
        awk -v from="$prefix/lib/" 'index($3, from) == 1 && $1 !~ /^lib(stdc\+\+|gcc_s)\./ { print $1 }' |
        sort -u)
    carried=()
    for library in $libraries; do
        install "$prefix/lib/$library" "$folder"
        carried+=("$folder/$library")
    done
    # shellcheck disable=SC2016
    {
        "$prefix/bin/patchelf" --set-rpath '$ORIGIN' "${carried[@]}"
        "$prefix/bin/patchelf" --set-rpath '$ORIGIN/../lib/ridgeline' "$1/bin/ridge"
        "$prefix/bin/patchelf" --set-rpath '$ORIGIN/ridgeline' "$1/lib/libridgeline.so.$version"
    }
}

# Takes a tree, and the folder for its archive.
pack_archive() {
    tar --create --gzip --owner=0 --group=0 --sort=name --file "$2/${1##*/}.tar.gz" \
        -C "${1%/*}" "${1##*/}"
}
