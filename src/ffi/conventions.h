/* rfms: feature screening, forests for imbalanced classes, and biometric matching.
 * Generated from src/ffi by `RFMS_WRITE_HEADER=1 cargo test --test api header`.
 *
 * Failure    A call that can fail returns a status, and takes `rfms_error **error` last. On failure it
 *            stores an error there for you to free (pass NULL to go without), writes no other output
 *            and changes no handle. On success it leaves `*error` alone.
 * Handles    are opaque, and each says which threads may use it. No handle depends on another: free
 *            them in any order. Every `_free` takes NULL.
 * Records    are structs that the library allocates and you only read, from any thread. What they point
 *            to lasts until their `_free`. Later releases may add fields at their end, so never
 *            copy one or rely on its size.
 * Structs    that are not records are frozen: those that you allocate (rfms_matrix, rfms_rows, rfms_monitor,
 *            rfms_guess, rfms_decision, rfms_verdict, rfms_threshold) and those that lie in a record or
 *            its arrays. Their layout changes only with the library's SONAME.
 * Arrays     come with their length in items, and an output's length must be exact. An empty array is
 *            NULL in a record, and may be NULL in a call. A figure that is unknown is NaN.
 * Text       is UTF-8 and ends with a NUL, paths too. The library copies what it keeps. Labels,
 *            categories, names and ids lose their outer white space, and take Unicode form NFC.
 * Defaults   NULL options are the defaults, and a NULL monitor neither reports nor cancels.
 * Callbacks  must return: no exception or longjmp may leave one.
 * Threads    that a call starts have ended when it returns.
 */
