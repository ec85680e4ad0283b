#include "os/letters.h"

#include "os/windows/win32.h"

enum { FIRST_SUPPLEMENTARY = 0x10000, SURROGATE_BITS = 10 };

bool rl_map_case(uint32_t *code, bool to_upper) {
    const uint32_t above = *code - FIRST_SUPPLEMENTARY, low_bits = (1 << SURROGATE_BITS) - 1;
    const int count = *code < FIRST_SUPPLEMENTARY ? 1 : 2;
    const wchar_t given[2] = {
        (wchar_t)(count == 1 ? *code : HIGH_SURROGATE_START + (above >> SURROGATE_BITS)),
        (wchar_t)(LOW_SURROGATE_START + (above & low_bits))};
    wchar_t mapped[2];
    /* Without the linguistic flag these are the file system's tables, which skip letters like ς. */
    const DWORD how = (to_upper ? LCMAP_UPPERCASE : LCMAP_LOWERCASE) | LCMAP_LINGUISTIC_CASING;
    if (LCMapStringEx(LOCALE_NAME_INVARIANT, how, given, count, mapped, 2, NULL, NULL, 0) != count)
        return false;
    *code = count == 1 ? mapped[0]
                       : FIRST_SUPPLEMENTARY + ((mapped[0] & low_bits) << SURROGATE_BITS) +
                             (mapped[1] & low_bits);
    return true;
}
