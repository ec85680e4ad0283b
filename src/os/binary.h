/* What depends on the format of the system's binaries. */
#ifndef RL_OS_BINARY_H
#define RL_OS_BINARY_H

#ifdef _WIN32
#define RL_EXPORTED __attribute__((dllexport))
#define RL_CONSTANTS_SECTION ".rdata,\"dr\""
#else
#define RL_EXPORTED __attribute__((visibility("default")))
#define RL_CONSTANTS_SECTION ".rodata"
#endif

/* Defines `name`, for this source alone, as the bytes of the file at `path`. */
#define RL_EMBED(name, path)                                                                       \
    __asm__(".pushsection " RL_CONSTANTS_SECTION "\n.balign 64\n" #name ":\n.incbin \"" path       \
            "\"\n.popsection");                                                                    \
    extern const char name[] __attribute__((visibility("hidden")))

#endif
