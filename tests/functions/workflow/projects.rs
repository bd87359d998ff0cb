//! `hither fn new` and `build` in each language.

use super::*;

/// A new project passes its own cases and builds, and an error in `source` is told with its line.
fn starts_well(language: &str, source: &str, built: &str) {
    let parent = tempfile::tempdir().unwrap();
    succeeds(run(
        parent.path(),
        &["new", "my limiter", "--lang", language],
    ));
    let project = parent.path().join("my limiter");
    assert!(succeeds(run(&project, &["test"])).ends_with("3 passed, 0 failed\n"));
    let path = succeeds(run(parent.path(), &["build", "my limiter"]));
    assert!(path.trim_end().ends_with(built), "{path}");
    assert!(parent.path().join(path.trim_end()).is_file());

    let source = project.join(source);
    let text = fs::read_to_string(&source).unwrap();
    fs::write(&source, format!("{text}) broken\n")).unwrap();
    let output = run(&project, &["build"]);
    let (said, line) = (
        String::from_utf8_lossy(&output.stderr),
        text.lines().count() + 1,
    );
    let name = source.file_name().unwrap().display();
    let places = [format!("{name}:{line}:"), format!("{name}({line},")];
    assert!(
        !output.status.success() && places.iter().any(|it| said.contains(it)),
        "{said}"
    );
}

#[test]
fn in_javascript_and_typescript() {
    starts_well("js", "library.js", "my limiter/library.js");
    starts_well("ts", "library.ts", "build/my_limiter.js");
}

#[test]
fn in_rust() {
    starts_well("rust", "src/lib.rs", "release/my_limiter.wasm");
}

#[test]
fn in_c() {
    starts_well("c", "library.c", "build/my_limiter.wasm");
}

#[test]
fn in_assemblyscript() {
    starts_well(
        "assemblyscript",
        "assembly/index.ts",
        "build/my_limiter.wasm",
    );
}

#[test]
fn nothing_of_the_users_is_overwritten() {
    let directory = tempfile::tempdir().unwrap();
    let here = directory.path();
    fs::write(
        here.join("a.ts"),
        "#!js name=a\nexport const f = (): number => 1;",
    )
    .unwrap();
    fs::write(here.join("a.js"), "written by hand").unwrap();
    assert_refused(run(here, &["new", ".", "--name", "a"]), "is not empty");
    assert_refused(run(here, &["new", "a.js"]), "cannot make a project in a.js");
    assert_refused(run(here, &["build", "a.ts"]), "a.js exists");
    assert_refused(
        run(here, &["build", "a.ts", "-o", "a.ts"]),
        "would overwrite the source",
    );
    assert_eq!(
        fs::read_to_string(here.join("a.js")).unwrap(),
        "written by hand"
    );
    fs::remove_file(here.join("a.js")).unwrap();
    assert_eq!(
        [(); 2].map(|()| succeeds(run(here, &["build", "a.ts"]))),
        ["a.js\n"; 2]
    );

    for name in ["9lives", "naïve", "hither"] {
        assert_refused(run(here, &["new", name]), "Use --name");
        assert!(!here.join(name).exists());
    }
}

#[test]
fn a_lone_c_file_needs_no_project() {
    let directory = tempfile::tempdir().unwrap();
    let (here, body) = (
        directory.path(),
        "#include \"hither.h\"\nHITHER_FUNCTION(f) { hither_reply_ok(); }\n",
    );
    fs::write(here.join("a.c"), body).unwrap();
    assert_refused(run(here, &["build", "a.c"]), "HITHER_LIBRARY");
    fs::write(here.join("a.c"), format!("{body}HITHER_LIBRARY(a);\n")).unwrap();
    fs::write(here.join("a.cases"), "=== It answers\n> FCALL f 0\nOK").unwrap();
    assert_eq!(succeeds(run(here, &["build", "a.c"])), "a.wasm\n");
    assert!(succeeds(run(here, &["test", "a.c"])).contains("1 passed"));
}

#[test]
fn a_mistake_in_an_assemblyscript_library_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let here = directory.path();
    fs::create_dir(here.join("assembly")).unwrap();
    let good = "import { db } from 'hither';\nexport function f(): i64 { return db.now(); }";
    for (package, source, cause) in [
        ("{}", good, "\"name\" in package.json"),
        (
            r#"{"name": "a", "hither": {"placement": "client"}}"#,
            good,
            "can only be",
        ),
        (
            r#"{"name": "a"}"#,
            &format!("{good}\ng.readOnly = true;"),
            "index.ts:3: 'g' is not",
        ),
        (
            r#"{"name": "a"}"#,
            "export function f(): void {}",
            "must import from \"hither\"",
        ),
    ] {
        fs::write(here.join("package.json"), package).unwrap();
        fs::write(here.join("assembly/index.ts"), source).unwrap();
        assert_refused(run(here, &["build"]), cause);
    }
}
