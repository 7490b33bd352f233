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

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn generated_header() -> String {
    let mut config = cbindgen::Config::from_file(in_project("cbindgen.toml")).unwrap();
    config.header = Some(include_str!("../../src/ffi/conventions.h").trim_end().into());
    config.include_guard = Some("RFMS_H".into());
    config.no_includes = true;
    config.sys_includes = ["stdbool.h", "stddef.h", "stdint.h"].map(String::from).into();
    config.after_includes =
        Some(format!("\n#define RFMS_VERSION \"{}\"\n{EXPORT_MACRO}", env!("CARGO_PKG_VERSION")));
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

#[test]
fn the_header_compiles_as_c99_and_as_cpp11() {
    let folder = tempfile::tempdir().unwrap();
    let rustc = std::process::Command::new("rustc").args(["--print", "host-tuple"]).output().unwrap();
    let host = String::from_utf8(rustc.stdout).unwrap();
    for (name, standard) in [("user.c", "c99"), ("user.cpp", "c++11")] {
        let source = folder.path().join(name);
        std::fs::write(&source, generated_header() + "int main(void) { return RFMS_OK; }\n").unwrap();
        cc::Build::new()
            .host(host.trim())
            .target(host.trim())
            .opt_level(0)
            .out_dir(folder.path())
            .cargo_metadata(false)
            .cpp(standard.contains("++"))
            .std(standard)
            .flag_if_supported("-pedantic")
            .warnings_into_errors(true)
            .file(source)
            .try_compile_intermediates()
            .unwrap();
    }
}
