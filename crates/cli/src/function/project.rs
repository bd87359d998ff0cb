//! Tells from a path which language a library is in, and where its files are.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

/// What builds leave in a project, and other people's code.
const GENERATED_DIRECTORIES: [&str; 3] = ["build", "node_modules", "target"];

const EXPECTED: &str = "A project's directory has library.js, library.ts, Cargo.toml, assembly/index.ts or .c files, \
                        and `hither fn new` makes one. A library may also be one .js, .ts, .c or .wasm file";

/// The language of a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    #[value(name = "js", alias = "javascript")]
    JavaScript,
    #[value(name = "ts", alias = "typescript")]
    TypeScript,
    Rust,
    C,
    #[value(name = "assemblyscript")]
    AssemblyScript,
}

/// The file by which a directory is known as a project in each language.
const MARKERS: [(&str, Language); 4] = [
    ("Cargo.toml", Language::Rust),
    ("assembly/index.ts", Language::AssemblyScript),
    ("library.ts", Language::TypeScript),
    ("library.js", Language::JavaScript),
];

/// A library's source.
pub struct Project {
    /// None for a module that is built already.
    pub language: Option<Language>,
    pub directory: PathBuf,
    /// What the language's compiler is given. Only C may have more than one.
    pub sources: Vec<PathBuf>,
    /// Whether the user named one file, whose directory may hold anything else.
    pub is_lone_file: bool,
}

impl Project {
    pub fn find(path: &Path) -> Result<Self> {
        let shown = path.display();
        if !path
            .try_exists()
            .with_context(|| format!("cannot read {shown}"))?
        {
            bail!("{shown} does not exist");
        }
        if path.is_dir() {
            return Self::in_directory(path);
        }
        // These make sense only as part of their projects.
        for (marker, _) in &MARKERS[..2] {
            if path.ends_with(marker) {
                let levels = Path::new(marker).components().count();
                return Self::in_directory(&or_current(path.ancestors().nth(levels)));
            }
        }
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let language = match extension.to_str() {
            Some("js" | "mjs") => Some(Language::JavaScript),
            Some("ts" | "mts") => Some(Language::TypeScript),
            Some("c") => Some(Language::C),
            Some("wasm") => None,
            _ => bail!("{shown} is not a library. {EXPECTED}"),
        };
        Ok(Self {
            language,
            directory: or_current(path.parent()),
            sources: vec![path.to_owned()],
            is_lone_file: true,
        })
    }

    fn in_directory(directory: &Path) -> Result<Self> {
        let project = |language, sources| Self {
            language: Some(language),
            directory: directory.to_owned(),
            sources,
            is_lone_file: false,
        };
        for (marker, language) in MARKERS {
            let source = within(directory, marker);
            if source.is_file() {
                return Ok(project(language, vec![source]));
            }
        }
        let sources = ["", "src"]
            .map(|part| files_in(&within(directory, part), "c"))
            .concat();
        if sources.is_empty() {
            bail!("{} holds no library. {EXPECTED}", directory.display());
        }
        Ok(project(Language::C, sources))
    }

    /// Every file whose change may change the library.
    pub fn inputs(&self) -> Vec<PathBuf> {
        match self.language {
            None | Some(Language::JavaScript | Language::TypeScript) => self.sources.clone(),
            _ if self.is_lone_file => {
                [self.sources.clone(), files_in(&self.directory, "h")].concat()
            }
            _ => files_below(&self.directory),
        }
    }
}

/// As `join`, without a `./` in front of what the user will read.
pub fn within(directory: &Path, name: &str) -> PathBuf {
    match directory == Path::new(".") && !name.is_empty() {
        true => name.into(),
        false => directory.join(name),
    }
}

fn or_current(directory: Option<&Path>) -> PathBuf {
    let named = directory.filter(|it| !it.as_os_str().is_empty());
    named.unwrap_or(Path::new(".")).to_owned()
}

/// The entries of a directory in order, without hidden ones such as editors leave.
fn entries(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let visible = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(|it| it.path()).collect();
    paths.sort();
    paths
}

/// The files with this extension directly in a directory, which need not exist.
pub fn files_in(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths = entries(directory);
    paths.retain(|path| path.extension().is_some_and(|it| it == extension) && path.is_file());
    let short = |path: PathBuf| path.strip_prefix(".").map(Path::to_owned).unwrap_or(path);
    paths.into_iter().map(short).collect()
}

fn files_below(directory: &Path) -> Vec<PathBuf> {
    let expand = |path: PathBuf| match path.is_dir() {
        // A link may lead in a circle.
        true if path.is_symlink() || GENERATED_DIRECTORIES.iter().any(|it| path.ends_with(it)) => {
            Vec::new()
        }
        true => files_below(&path),
        false => vec![path],
    };
    entries(directory).into_iter().flat_map(expand).collect()
}
