/* A plug-in host loads the library, runs a threaded job and unloads it, a thousand times. */
#include <dlfcn.h>
#include <malloc.h>

#include "support.h"

#define FIND(name) ((__typeof__(&name))dlsym(library, #name))

static void use_once(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    EXPECT(library);
    static const int8_t values[] = {0, 1, 0, 1, 0, 1, 0, 1};
    const rfms_matrix column = {values, RFMS_I8, COUNT(values), 1, 1, 1};
    rfms_dataset *data;
    rfms_model *model;
    rfms_train_options *options = FIND(rfms_train_options_new)();
    EXPECT(FIND(rfms_train_options_set_threads)(options, 2, NULL) == RFMS_OK);
    EXPECT(FIND(rfms_train_options_set_n_trees)(options, 600, NULL) == RFMS_OK);
    EXPECT(FIND(rfms_dataset_new)(&column, &data, NULL) == RFMS_OK);
    EXPECT(FIND(rfms_dataset_set_labels)(data, &column, NULL) == RFMS_OK);
    EXPECT(FIND(rfms_train)(data, options, NULL, &model, NULL) == RFMS_OK);
    FIND(rfms_model_free)(model);
    FIND(rfms_dataset_free)(data);
    FIND(rfms_train_options_free)(options);
    EXPECT(!dlclose(library));
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    size_t settled = 0;
    for (int round = 0; round < 1000; round++) {
        use_once(argv[1]);
        if (round == 200) settled = mallinfo2().uordblks;
    }
    EXPECT(mallinfo2().uordblks < settled + 200000);
}
