/* A save that runs out of room, or is killed, leaves the old file whole.
 * A limit on the size of files makes a write fail part of the way, as a full disk does. */
#include <errno.h>
#include <glob.h>
#include <signal.h>

#include "child.h"

enum { ROOM = 300 };
static rfms_model *old_model, *new_model;
static rfms_gallery *gallery;

static rfms_status save_model(rfms_error **error) { return rfms_model_save(new_model, "model.rfms", error); }
static rfms_status save_gallery(rfms_error **error) {
    return rfms_gallery_save(gallery, "people.rfms", error);
}
static rfms_status (*save)(rfms_error **error);

static void run_out_of_room(void) {
    signal(SIGXFSZ, SIG_IGN);
    set_limit(RLIMIT_FSIZE, ROOM);
    rfms_error *error;
    EXPECT(save(&error) == RFMS_ERROR_IO && rfms_error_system_code(error) == EFBIG);
    EXPECT(strstr(rfms_error_message(error), ".rfms: "));
}

static void die(int signal_number) {
    (void)signal_number;
    raise(SIGKILL);
}

static void be_killed_midway(void) {
    signal(SIGXFSZ, die);
    set_limit(RLIMIT_FSIZE, ROOM);
    save(NULL);
}

static size_t remove_unfinished_files(void) {
    glob_t found;
    if (glob(".rfms-*", 0, NULL, &found)) return 0;
    size_t count = found.gl_pathc;
    for (size_t index = 0; index < count; index++) EXPECT(!remove(found.gl_pathv[index]));
    globfree(&found);
    return count;
}

static void expect_the_old_files(void) {
    rfms_model *model;
    rfms_gallery *loaded;
    rfms_gallery_info *info;
    OK(rfms_model_load, "model.rfms", &model);
    OK(rfms_gallery_load, model, "people.rfms", &loaded);
    OK(rfms_gallery_describe, loaded, &info);
    EXPECT(same_model(model, old_model) && info->ids.count == 10);
    rfms_gallery_info_free(info);
    rfms_gallery_free(loaded);
    rfms_model_free(model);
}

int main(void) {
    static double rows[PEOPLE][ROWS_EACH][WIDTH];
    rfms_dataset *data = people();
    new_model = trained(data, SETTINGS("classifier", "matcher"));
    old_model = matcher(rows);
    OK(rfms_gallery_new, old_model, NULL, &gallery);
    enrol(gallery, rows, 0, 10);
    OK(rfms_model_save, old_model, "model.rfms");
    OK(rfms_gallery_save, gallery, "people.rfms");
    rfms_gallery *old_gallery;
    OK(rfms_gallery_load, old_model, "people.rfms", &old_gallery);
    enrol(gallery, rows, 10, PEOPLE);

    for (int file = 0; file < 2; file++) {
        save = file ? save_gallery : save_model;
        EXPECT(in_child(run_out_of_room) == 0 && remove_unfinished_files() == 0);
        expect_the_old_files();
        int status = in_child(be_killed_midway);
        EXPECT(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        expect_the_old_files();
        /* Where a draft has a name, the next save to its file finds it. */
        OK(rfms_model_save, old_model, "model.rfms");
        OK(rfms_gallery_save, old_gallery, "people.rfms");
        EXPECT(remove_unfinished_files() == 0);
    }
    ENDS(RFMS_ERROR_ARGUMENT, "is an rfms gallery", rfms_model_save, new_model, "people.rfms");
    ENDS(RFMS_ERROR_ARGUMENT, "is an rfms model", rfms_gallery_save, gallery, "model.rfms");
    expect_the_old_files();
    rfms_gallery_free(old_gallery);
    rfms_gallery_free(gallery);
    rfms_model_free(old_model);
    rfms_model_free(new_model);
    rfms_dataset_free(data);
}
