#include <rfms.h>

int main(int argc, char **argv) { return rfms_cli_main(argc, (const char *const *)argv); }
