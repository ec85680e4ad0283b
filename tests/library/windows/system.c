/* What src/os has to do by itself on Windows.
 * Runs on: cpu */
#include "os/windows/win32.h"

#include "os/compat.h"
#include "os/folders.h"
#include "os/iconv.h"
#include "os/library.h"
#include "os/machine.h"
#include "os/windows/processors.h"
#include "support/support.h"

static int comparisons;

static int compare_numbers(const void *a, const void *b) {
    comparisons++;
    return *(const int *)a - *(const int *)b;
}

static void forget(void *key) {
    *(int *)key = -1;
}

TEST(the_search_tree_stays_shallow_under_sorted_keys) {
    enum { COUNT = 20000 };
    static int keys[COUNT];
    void *root = NULL;
    for (int i = 0; i < COUNT; i++) {
        keys[i] = i;
        assert_ptr_equal(*(int **)tsearch(&keys[i], &root, compare_numbers), &keys[i]);
    }
    assert_in_range(comparisons, COUNT, 100 * COUNT);
    for (int i = 0; i < COUNT; i++) {
        const int key = i * 7 % COUNT;
        if (key % 3 == 0)
            assert_non_null(tdelete(&key, &root, compare_numbers));
    }
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(tfind(&i, &root, compare_numbers) != NULL, i % 3 != 0);
    tdestroy(root, forget);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(keys[i], i % 3 ? -1 : i);
}

TEST(numbers_in_names_sort_by_their_values) {
    static const char *const names[] = {"",   "a",   "a009", "a010", "a1",   "a1b",
                                        "a9", "a9z", "a10",  "a19",  "a100", "ab"};
    for (int i = 0; i < RL_COUNT(names); i++)
        for (int j = 0; j < RL_COUNT(names); j++) {
            const int order = strverscmp(names[i], names[j]);
            assert_int_equal((order > 0) - (order < 0), (i > j) - (i < j));
        }
}

TEST(threads_fill_one_processor_group_before_the_next) {
    static const int sizes[] = {64, 40, 24};
    static const int cases[][2] = {{1, 1},  {39, 1},  {40, 2},  {63, 2},
                                   {64, 0}, {127, 0}, {128, 1}, {168, 2}};
    for (int i = 0; i < RL_COUNT(cases); i++)
        assert_int_equal(rl_group_of_thread(sizes, 3, 1, cases[i][0]), cases[i][1]);
}

TEST(the_affinity_limits_the_threads) {
    DWORD_PTR own, all;
    assert_true(GetProcessAffinityMask(GetCurrentProcess(), &own, &all));
    assert_true(SetProcessAffinityMask(GetCurrentProcess(), own & -own));
    assert_int_equal(rl_allowed_cpus(), 1);
    SetProcessAffinityMask(GetCurrentProcess(), own);
    assert_int_equal(rl_allowed_cpus(), __builtin_popcountll(own));
}

static void set_registry(const char *key, const char *name, const char *value) {
    char path[256];
    snprintf(path, sizeof path, "SYSTEM\\CurrentControlSet\\%s", key);
    assert_int_equal(
        RegSetKeyValueA(HKEY_LOCAL_MACHINE, path, name, REG_SZ, value, (DWORD)strlen(value) + 1),
        0);
}

TEST(gpus_and_their_driver_are_read_from_the_registry) {
    HKEY scratch;
    assert_int_equal(RegCreateKeyA(HKEY_CURRENT_USER, "Software\\Ridgeline tests", &scratch), 0);
    assert_int_equal(RegOverridePredefKey(HKEY_LOCAL_MACHINE, scratch), 0);
    set_registry("Services\\nvlddmkm\\Enum", "0", "PCI\\VEN_10DE&DEV_2330&REV_A1\\4&1");
    set_registry("Services\\nvlddmkm\\Enum", "1", "PCI\\VEN_10DE&DEV_1B80&REV_A1\\4&2");
    set_registry("Enum\\PCI\\VEN_10DE&DEV_2330&REV_A1\\4&1", "Driver", "{4d36e968}\\0001");
    set_registry("Control\\Class\\{4d36e968}\\0001", "DriverVersion", "32.0.15.8008");
    char models[64], version[RL_HARDWARE_NAME_BYTES];
    rl_list_gpu_models(models, sizeof models);
    rl_gpu_driver_version(version);
    RegOverridePredefKey(HKEY_LOCAL_MACHINE, NULL);
    RegDeleteTreeA(HKEY_CURRENT_USER, "Software\\Ridgeline tests");
    assert_string_equal(models, " 2330 1b80");
    assert_string_equal(version, "580.08");
}

/* Feeds the decoder a byte more each time, with little room for its output. */
static int decode(const char *encoding, const char *bytes, size_t size, char *text) {
    iconv_t decoder = iconv_open("UTF-8", encoding);
    assert_true(decoder != (iconv_t)-1);
    char *in = (char *)bytes;
    int cause = 0;
    for (size_t given = 1; given <= size && cause != EILSEQ; given += cause != E2BIG) {
        size_t left = (size_t)(bytes + given - in), room = 4;
        cause = iconv(decoder, &in, &left, &text, &room) == (size_t)-1 ? errno : 0;
    }
    *text = 0;
    iconv_close(decoder);
    return cause;
}

TEST(text_is_decoded_across_any_break) {
#define BYTES(text) text, sizeof text - 1
    static const struct {
        const char *encoding, *bytes;
        size_t size;
        const char *text;
        int cause;
    } cases[] = {
        {"Windows-1252", BYTES("\x80 caf\xe9"), "€ café"},
        {"ISO_8859-2", BYTES("\xb3\xf3\x64\xbc"), "łódź"},
        {"shift_jis", BYTES("\x93\xfa\x96\x7b,1"), "日本,1"},
        {"UTF-16", BYTES("\xfe\xff\0a\xd8\x3d\xde\0"), "a😀"},
        {"UTF-16", BYTES("\xff\xfe\xe9\0\xff\xfe"), "é\xef\xbb\xbf"},
        {"UTF-32", BYTES("\xff\xfe\0\0\0\xf6\1\0"), "😀"},
        {"utf-16le", BYTES("a\0\x3d\xd8"), "a", EINVAL},
        {"utf-16le", BYTES("a\0\0\xde\x62\0"), "a", EILSEQ},
        {"utf8", BYTES("é\xff,abc"), "é", EILSEQ},
    };
    for (int i = 0; i < RL_COUNT(cases); i++) {
        char text[64];
        assert_int_equal(decode(cases[i].encoding, cases[i].bytes, cases[i].size, text),
                         cases[i].cause);
        assert_string_equal(text, cases[i].text);
    }
    static const char *const unknown[] = {"", "cp", "cp0", "cp37", "cp1252x", "klingon"};
    for (int i = 0; i < RL_COUNT(unknown); i++)
        assert_true(iconv_open("UTF-8", unknown[i]) == (iconv_t)-1);
}

static bool take(void *library, void *unused) {
    (void)unused;
    rl_release_library(library);
    return true;
}

static void plant(const char *folder, const char *name) {
    char path[2 * RL_PATH_MAX];
    wchar_t from[RL_PATH_MAX], to[RL_PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    assert_true(rl_replace_file(path, NULL, 0) && rl_wide_path(SHARED_LIBRARY, from) &&
                rl_wide_path(path, to) && CopyFileW(from, to, FALSE));
}

TEST(no_library_is_taken_from_the_current_folder_or_the_path) {
    char folder[RL_PATH_MAX];
    wchar_t wide[RL_PATH_MAX], before[RL_PATH_MAX];
    assert_true(rl_make_temporary_folder("ridge-é-", folder) && rl_wide_path(folder, wide));
    plant(folder, "planted_7.dll");
    plant(folder, "%TOOLKIT%/planted_7.dll");
    GetCurrentDirectoryW(RL_PATH_MAX, before);
    assert_true(SetCurrentDirectoryW(wide) && rl_set_path_variable("PATH", folder));
    assert_false(rl_try_libraries("planted_7.dll;%TOOLKIT%/planted_7.dll", false, take, NULL));
    SetCurrentDirectoryW(before);

    rl_set_variable("TOOLKIT", folder);
    assert_false(rl_try_libraries("%TOOLKIT%/planted_*.dll", true, take, NULL));
    assert_true(rl_try_libraries("absent.dll;;%TOOLKIT%/planted_*.dll", false, take, NULL));
    assert_true(rl_try_libraries("KERNEL3*.dll", true, take, NULL));
    rl_remove_folder(folder);
    assert_false(rl_stat(folder, &(rl_file_info){0}));
}

#define LOADED(library, name) ((__typeof__(name) *)rl_find_symbol(library, #name))

TEST(the_dll_can_be_released_while_its_workers_live) {
    static float image[512][512], out[512][512];
    const ridge_array in = ridge_matrix(image, RIDGE_F32, 512, 512);
    const ridge_array kernel = ridge_matrix(image, RIDGE_F32, 3, 3);
    const ridge_array target = ridge_matrix(out, RIDGE_F32, 512, 512);
    const ridge_settings settings = {sizeof settings, RIDGE_DEVICE_CPU, .threads = 4};
    for (int i = 0; i < 10; i++) {
        void *library = rl_load_library(SHARED_LIBRARY);
        assert_non_null(library);
        assert_null(rl_find_symbol(library, "rl_parallel"));
        ridge_context *own;
        assert_int_equal(LOADED(library, ridge_create)(&own, NULL), RIDGE_OK);
        assert_int_equal(LOADED(library, ridge_configure)(own, &settings), RIDGE_OK);
        assert_int_equal(LOADED(library, ridge_conv)(own, &in, &kernel, &target, NULL), RIDGE_OK);
        LOADED(library, ridge_destroy)(own);
        rl_release_library(library);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(the_search_tree_stays_shallow_under_sorted_keys),
        CASE(numbers_in_names_sort_by_their_values),
        CASE(threads_fill_one_processor_group_before_the_next),
        CASE(the_affinity_limits_the_threads),
        CASE(gpus_and_their_driver_are_read_from_the_registry),
        CASE(text_is_decoded_across_any_break),
        CASE(no_library_is_taken_from_the_current_folder_or_the_path),
        CASE(the_dll_can_be_released_while_its_workers_live),
    };
    return RUN_TESTS(tests);
}
