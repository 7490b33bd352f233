/* Paths are UTF-8 whatever the code page, and a save replaces a file whole or leaves it alone. */
#include <windows.h>

#include <sddl.h>

#include "support.h"

/* No one ANSI code page has both the Hungarian and the Chinese letter. */
#define FOLDER "Gy\xC5\x91r \xE4\xBA\xBA"
#define WIDE_FOLDER L"Gy\x0151r \x4EBA"
#define MODEL FOLDER "\\model.rfms"
#define WIDE_MODEL WIDE_FOLDER L"\\model.rfms"

static void expect_stored(const rfms_model *expected) {
    rfms_model *model;
    OK(rfms_model_load, MODEL, &model);
    EXPECT(same_model(model, expected));
    rfms_model_free(model);

    WIN32_FIND_DATAW unfinished;
    EXPECT(FindFirstFileW(WIDE_FOLDER L"\\.rfms-*", &unfinished) == INVALID_HANDLE_VALUE);
}

static DWORD WINAPI close_soon(HANDLE reader) {
    Sleep(300);
    return !CloseHandle(reader);
}

static void a_save_waits_for_a_reader(const rfms_model *model) {
    HANDLE reader = CreateFileW(WIDE_MODEL, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    EXPECT(reader != INVALID_HANDLE_VALUE);
    HANDLE thread = CreateThread(NULL, 0, close_soon, reader, 0, NULL);
    OK(rfms_model_save, model, MODEL);
    EXPECT(WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0 && CloseHandle(thread));
    expect_stored(model);
}

/* The model's access list as text, to be freed with LocalFree. */
static char *access_list(void) {
    DWORD descriptor[1024], size;
    char *text = NULL;
    EXPECT(GetFileSecurityW(WIDE_MODEL, DACL_SECURITY_INFORMATION, descriptor, sizeof descriptor, &size));
    EXPECT(ConvertSecurityDescriptorToStringSecurityDescriptorA(descriptor, SDDL_REVISION_1,
                                                                DACL_SECURITY_INFORMATION, &text, NULL));
    return text;
}

static void an_access_list_stays(const rfms_model *model) {
    /* Everyone may do anything, and nothing is inherited. */
    PSECURITY_DESCRIPTOR open_to_all;
    EXPECT(ConvertStringSecurityDescriptorToSecurityDescriptorA("D:P(A;;FA;;;WD)", SDDL_REVISION_1,
                                                                &open_to_all, NULL));
    EXPECT(SetFileSecurityW(WIDE_MODEL, DACL_SECURITY_INFORMATION, open_to_all));
    char *before = access_list();
    OK(rfms_model_save, model, MODEL);
    char *after = access_list();
    /* The flags before the entries also say how the list was set. */
    EXPECT(strcmp(strchr(before, '('), strchr(after, '(')) == 0);
    LocalFree(open_to_all);
    LocalFree(before);
    LocalFree(after);
}

int main(void) {
    make_cells();
    rfms_dataset *data = labelled(all_cells());
    rfms_model *first = trained(data, NULL), *second = trained(data, SETTINGS("random-seed", "1"));
    EXPECT(!same_model(first, second));
    CreateDirectoryW(WIDE_FOLDER, NULL);
    DeleteFileW(WIDE_MODEL);

    OK(rfms_model_save, first, MODEL);
    EXPECT(GetFileAttributesW(WIDE_MODEL) != INVALID_FILE_ATTRIBUTES);
    expect_stored(first);
    OK(rfms_model_save, second, MODEL);
    expect_stored(second);

    /* Another program is reading the file, and does not let it be changed. */
    HANDLE reader = CreateFileW(WIDE_MODEL, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    EXPECT(reader != INVALID_HANDLE_VALUE);
    ENDS(RFMS_ERROR_IO, FOLDER, rfms_model_save, first, MODEL);
    EXPECT(CloseHandle(reader));
    expect_stored(second);

    OK(rfms_model_save, first, MODEL);
    expect_stored(first);

    a_save_waits_for_a_reader(second);
    an_access_list_stays(first);

    rfms_model_free(first);
    rfms_model_free(second);
    rfms_dataset_free(data);
}
