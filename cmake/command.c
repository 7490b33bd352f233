#include <rfms.h>

#ifdef _WIN32
#include <stdlib.h>
#include <windows.h>

/* `main` would get its arguments in the ANSI code page, which lacks most characters. */
int wmain(int argc, wchar_t **wide) {
    char **argv = calloc(argc, sizeof *argv);
    if (!argv) return EXIT_FAILURE;
    for (int i = 0; i < argc; i++) {
        int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, NULL, 0, NULL, NULL);
        argv[i] = malloc(size);
        if (!argv[i]) return EXIT_FAILURE;
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, argv[i], size, NULL, NULL);
    }
    return rfms_cli_main(argc, (const char *const *)argv);
}
#else
int main(int argc, char **argv) { return rfms_cli_main(argc, (const char *const *)argv); }
#endif
