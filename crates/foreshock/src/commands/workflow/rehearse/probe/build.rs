//! Compiles the probe with the Scala compiler that every Spark ships, once for each Spark.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::spark::Spark;
use crate::output;
use crate::progress::Progress;

macro_rules! sources {
    ($($name:literal),* $(,)?) => {
        &[$((concat!($name, ".scala"), include_str!(concat!("../../../../../probe/", $name, ".scala")))),*]
    };
}

const SCALA: &[(&str, &str)] = sources![
    "Agent",
    "Application",
    "HiveLoad",
    "Hooks",
    "IcebergCommits",
    "Limited",
    "Links",
    "Metastore",
    "Overlay",
    "Overlays",
    "Place",
    "Plans",
    "Rehearsal",
    "Sinks",
    "Sites",
    "Sources",
    "SqlFile",
    "Weaver",
];
pub const PYTHON: &str = include_str!("../../../../../probe/sitecustomize.py");
const PACKAGE: &str = "org.apache.spark.sql.foreshock";

/// The probe's jar for `spark`, from the user's cache. It is kept in `fallback` where there can be no cache.
pub fn jar(spark: &Spark, fallback: &Path) -> Result<PathBuf> {
    let jars = jar_names(&spark.class_path);
    let core = jars.iter().find(|name| name.starts_with("spark-core"));
    let core = core.with_context(|| format!("Spark's class path has no spark-core jar: {}", spark.class_path))?;
    let mut hasher = DefaultHasher::new();
    (SCALA, &jars).hash(&mut hasher);
    let folder = cache().filter(|folder| tempfile::tempfile_in(folder).is_ok()).unwrap_or_else(|| fallback.to_owned());
    let jar = folder.join(format!("probe-{:016x}.jar", hasher.finish()));
    if !jar.exists() {
        output::note(format!("Compiling the probe for {core}. This is done once."));
        let _progress = Progress::spinner("compiling");
        compile(spark, core, &jar).with_context(|| format!("cannot compile the probe for {core}"))?;
    }
    Ok(jar)
}

fn cache() -> Option<PathBuf> {
    let set = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = set.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("foreshock");
    fs::create_dir_all(&folder).ok().map(|()| folder)
}

/// The names hold the versions of all that the probe is compiled against.
fn jar_names(class_path: &str) -> Vec<String> {
    let expanded = |entry: PathBuf| match entry.parent().filter(|_| entry.ends_with("*")) {
        Some(folder) => fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect(),
        None => vec![entry],
    };
    let paths = std::env::split_paths(class_path).flat_map(expanded);
    let mut names: Vec<_> = paths.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect();
    names.retain(|name| name.ends_with(".jar"));
    names.sort();
    names
}

fn compile(spark: &Spark, core: &str, jar: &Path) -> Result<()> {
    let folder = tempfile::tempdir_in(jar.parent().context("the cache has no folder")?)?;
    let built = format!("package {PACKAGE}\nobject Built {{ val sparkCore = {core:?} }}\n");
    let sources = || SCALA.iter().copied().chain([("Built.scala", built.as_str())]);
    sources().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
    let classes = folder.path().join("classes");
    fs::create_dir(&classes)?;
    let mut compiler = Command::new(&spark.java);
    // The run is short, so the optimising compiler and a parallel collector would only slow it.
    compiler.args(["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", &spark.class_path]);
    compiler.args(["scala.tools.nsc.Main", "-usejavacp", "-nowarn", "-d"]).arg(&classes);
    let done = compiler.args(sources().map(|(name, _)| folder.path().join(name))).output()?;
    ensure!(
        done.status.success(),
        "it needs Spark 3.5 or 4. The compiler says:\n{}",
        String::from_utf8_lossy(&[done.stdout, done.stderr].concat())
    );
    foreshock_io::write_atomically(jar, |file| {
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let mut add = |name: &str, bytes: &[u8]| -> Result<()> {
            archive.start_file(name, zip::write::SimpleFileOptions::default())?;
            Ok(std::io::Write::write_all(&mut archive, bytes)?)
        };
        add("META-INF/MANIFEST.MF", format!("Manifest-Version: 1.0\nPremain-Class: {PACKAGE}.Agent\n").as_bytes())?;
        let package = PACKAGE.replace('.', "/");
        for class in fs::read_dir(classes.join(&package))? {
            let class = class?;
            add(&format!("{package}/{}", class.file_name().display()), &fs::read(class.path())?)?;
        }
        Ok(std::io::Write::write_all(file, archive.finish()?.get_ref())?)
    })
}
