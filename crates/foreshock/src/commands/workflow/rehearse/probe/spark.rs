//! Finds the Spark that a command will start, without running the job.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Prints the home of the Spark that PySpark would start. It does not import PySpark, which is slow.
const ASK_PYTHON: &str = "import importlib.util as u, os; \
    print(os.environ.get('SPARK_HOME') or os.path.dirname(u.find_spec('pyspark').origin))";

/// Programs that choose an environment for the words after them, as in `uv run`. No other is run without the probe.
const RUNNERS: [&str; 10] = ["conda", "env", "hatch", "mamba", "micromamba", "pdm", "pipenv", "pixi", "poetry", "uv"];

/// How Spark's launcher starts a driver.
pub struct Spark {
    pub java: PathBuf,
    pub class_path: String,
}

/// Also Cloudera's `spark2-submit` and `spark3-submit`, and `spark-sql`, which takes the same flags.
pub fn is_spark_submit(word: &str) -> bool {
    ["spark-submit", "spark2-submit", "spark3-submit", "spark-sql"].contains(&program(word))
}

fn program(word: &str) -> &str {
    let name = Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.trim_end_matches(".cmd").trim_end_matches(".exe")
}

fn is_python(word: &str) -> bool {
    program(word).strip_prefix("python").is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

/// Asks the command's own launcher or Python, else `SPARK_HOME`, else the path. The probe checks the answer when it
/// loads.
pub fn find(command: &[String]) -> Option<Spark> {
    let submit_in = |home: &Path| vec![home.join("bin/spark-submit").display().to_string()];
    let is_runner = |words: &[String]| words.first().is_some_and(|word| RUNNERS.contains(&program(word)));
    let up_to = |is_wanted: fn(&str) -> bool| {
        let at = command.iter().position(|word| is_wanted(word))?;
        Some(if is_runner(&command[..at]) { &command[..=at] } else { &command[at..=at] })
    };
    let of_python = |python: &[String]| {
        let answer = start(python).args(["-c", ASK_PYTHON]).output().ok().filter(|answer| answer.status.success())?;
        let home = PathBuf::from(String::from_utf8_lossy(&answer.stdout).lines().last()?);
        ask(start(&submit_in(&home)).env("SPARK_HOME", home))
    };
    up_to(is_spark_submit)
        .and_then(|submit| ask(&mut start(submit)))
        .or_else(|| of_python(up_to(is_python)?))
        .or_else(|| ask(&mut start(&submit_in(std::env::var_os("SPARK_HOME")?.as_ref()))))
        .or_else(|| ask(&mut Command::new("spark-submit")))
}

fn start(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// The launcher prints its command, whose JVM ends at once on `-version`.
fn ask(submit: &mut Command) -> Option<Spark> {
    submit.arg("--version").env("SPARK_PRINT_LAUNCH_COMMAND", "1").env("SPARK_SUBMIT_OPTS", "-version");
    String::from_utf8_lossy(&submit.stdin(Stdio::null()).output().ok()?.stderr).lines().find_map(parse)
}

fn parse(line: &str) -> Option<Spark> {
    let (java, rest) = line.strip_prefix("Spark Command: ")?.split_once(" -cp ")?;
    let java = java.split(" -").next()?;
    Some(Spark { java: java.into(), class_path: rest.split(" -").next()?.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_launchers_command_gives_java_and_the_class_path() {
        let spark = parse("Spark Command: /my jdk/bin/java -cp /s p/conf:/s p/jars/* -version -Xmx1g a.Main").unwrap();
        assert_eq!((spark.java.to_str().unwrap(), &*spark.class_path), ("/my jdk/bin/java", "/s p/conf:/s p/jars/*"));
        assert!(parse("openjdk version 17").is_none());
    }
}
