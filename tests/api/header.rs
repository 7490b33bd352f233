//! `include/rfms.h` says what `src/ffi` exports, and compiles cleanly as C and as C++.

use std::path::{Path, PathBuf};

const EXPORT_MACRO: &str = r#"
/* Define RFMS_STATIC to link the static library on Windows. */
#if defined(_WIN32) && !defined(RFMS_STATIC)
#define RFMS_API __declspec(dllimport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define RFMS_API __attribute__((visibility("default")))
#else
#define RFMS_API
#endif"#;

const PART_MACROS: &str = "
/* The embedded build has neither the file readers nor the command. Its CMake targets and rfms.pc define
 * RFMS_EMBEDDED; define it yourself if you use neither. */
#ifndef RFMS_EMBEDDED
#define RFMS_HAS_FILES 1
#define RFMS_HAS_COMMAND 1
#endif";

fn version_macros() -> String {
    format!(
        "
#define RFMS_VERSION \"{}\"
#define RFMS_VERSION_MAJOR {}
#define RFMS_VERSION_MINOR {}
#define RFMS_VERSION_PATCH {}
/* For #if: release 1.2.3 is 1002003. */
#define RFMS_VERSION_NUMBER (RFMS_VERSION_MAJOR * 1000000 + RFMS_VERSION_MINOR * 1000 + RFMS_VERSION_PATCH)",
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH")
    )
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn generated_header() -> String {
    let mut config = cbindgen::Config::from_file(in_project("cbindgen.toml")).unwrap();
    config.header = Some(include_str!("../../src/ffi/conventions.h").trim_end().into());
    config.include_guard = Some("RFMS_H".into());
    config.no_includes = true;
    config.sys_includes = ["stdbool.h", "stddef.h", "stdint.h"].map(String::from).into();
    config.after_includes = Some([&version_macros(), PART_MACROS, EXPORT_MACRO].join("\n"));
    config.defines.insert("feature = io".into(), "RFMS_HAS_FILES".into());
    config.defines.insert("feature = cli".into(), "RFMS_HAS_COMMAND".into());
    config.cpp_compat = true;
    config.function.prefix = Some("RFMS_API".into());
    let builder = cbindgen::Builder::new().with_config(config).with_src(in_project("src/ffi/mod.rs"));
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    String::from_utf8(header).unwrap()
}

#[test]
fn the_committed_header_is_the_generated_one() {
    let (path, generated) = (in_project("include/rfms.h"), generated_header());
    if std::env::var_os("RFMS_WRITE_HEADER").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap().lines().eq(generated.lines()),
        "include/rfms.h is out of date: run RFMS_WRITE_HEADER=1 cargo test --test api header"
    );
}

/// Whether `program`, below the header, compiles without a warning.
fn compiles(standard: &str, defines: &str, program: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let rustc = std::process::Command::new("rustc").args(["--print", "host-tuple"]).output().unwrap();
    let host = String::from_utf8(rustc.stdout).unwrap();
    let is_cpp = standard.contains("++");
    let source = folder.path().join(if is_cpp { "user.cpp" } else { "user.c" });
    std::fs::write(&source, format!("{defines}\n#include <rfms.h>\n{program}\n")).unwrap();
    cc::Build::new()
        .host(host.trim())
        .target(host.trim())
        .opt_level(0)
        .out_dir(folder.path())
        .cargo_metadata(false)
        .cargo_warnings(false)
        .include(in_project("include"))
        .cpp(is_cpp)
        .std(standard)
        .flag_if_supported("-pedantic")
        .warnings_into_errors(true)
        .file(source)
        .try_compile_intermediates()
        .is_ok()
}

#[test]
fn the_header_compiles_as_c99_and_as_cpp11() {
    let program =
        "#if RFMS_VERSION_NUMBER >= 1000\nint main(void) { return RFMS_OK; }\n#else\n#error\n#endif";
    assert!(compiles("c99", "", program) && compiles("c++11", "", program));
}

#[test]
fn a_call_that_the_embedded_build_lacks_does_not_compile() {
    let embedded = "#define RFMS_EMBEDDED";
    assert!(compiles("c99", embedded, "int main(void) { return !rfms_version_number(); }"));
    for call in ["rfms_cli_main(0, 0)", "rfms_dataset_read(0, 0, 0, 0, 0)"] {
        let program = format!("int main(void) {{ return (int){call}; }}");
        assert!(compiles("c99", "", &program) && !compiles("c99", embedded, &program), "{call}");
    }
}
