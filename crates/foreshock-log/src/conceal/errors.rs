//! Errors quote the value that caused them. Spark's own follow templates; the user's code may say anything.

use std::sync::LazyLock;

use foreshock_types::FailureKind;
use foreshock_types::conceal::{pattern, without_personal};
use regex::{Captures, Regex};

use crate::failure::kind_of;

const LEFT_OUT: &str = "(its message may quote data, and is left out)";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// What a message follows: an exception's class, or the error class of `raise_error`.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?:[\w.]*PythonException: |Python worker[.:]+ )([\w.]+): |\b([\w.$]*(?:Error|Exception))(?:: )|\[(USER_RAISED_EXCEPTION)\] ",
    )
});
static ERROR_CLASS: LazyLock<Regex> = LazyLock::new(|| regex(r"^\[[A-Z]+_[A-Z_.]+\] "));
/// Those whose messages follow templates, or speak of machines, files and code.
static TRUSTED: LazyLock<Regex> = LazyLock::new(|| {
    let packages = r"org\.apache\.(spark|hadoop|iceberg|parquet)|io\.(netty|delta)|java\.(io|nio|net|time|util\.concurrent)|py4j|pyspark|com\.amazonaws|software\.amazon";
    let classes = "OutOfMemory|StackOverflow|ClassNotFound|NoClassDefFound|NoSuchMethod|NoSuchField|ClassCast|NullPointer|Interrupted|Arithmetic|NumberFormat|ModuleNotFound|Import|Memory|Name|Attribute|ZeroDivision|Recursion|Timeout|Python|Analysis|Spark\\w*";
    regex(&format!(r"^(({packages})\.|(java\.lang\.)?({classes})(Error|Exception)$)"))
});
/// Of `error-conditions.json`, and of Spark 3.2's messages: where a value stands that may be unquoted or hold quotes.
static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    let before = r"\b[Tt]he value |Duplicate map key |in record parsing: |invalid input syntax for type \w+: |\bText |Malformed CSV record: |Unrecognized token ";
    let after = r", or change its target type| of the (?:type|JSON)| was found| could not be parsed|\.? Parse Mode|\. To return|: was expecting|$";
    regex(&format!("({before})(.+?)({after})"))
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r#"(^|\W)('(?:[^'\\]|\\.)*(?:'|$)|"[^"]*(?:"|$))"#));
/// Types, settings and functions, which Spark quotes too.
static SPARKS_OWN: LazyLock<Regex> = LazyLock::new(|| {
    let types = "STRING|(TINY|SMALL|BIG)?INT|FLOAT|DOUBLE|DECIMAL|DATE|TIME(STAMP(_NTZ)?)?|BOOLEAN|BINARY|ARRAY|MAP|STRUCT|INTERVAL";
    regex(&format!(
        r#"^["']?(({types})([(< ].*)?|spark\.[\w.]+|try_\w+|true|false|LEGACY|CORRECTED|LAST_WIN|PERMISSIVE|as per the syntax)["']?$"#
    ))
});
/// The value of a partition in a file's path, and a number that a row held.
static PARTITION: LazyLock<Regex> = LazyLock::new(|| regex(r"(/\w+=)([^/\s]*[^/\s\d-][^/\s]*|\d{9,})"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"(SQLSTATE: \w+|\S*/\S*)|\b\d[\d.]{2,}"));

/// An error's text, with each value of the data replaced by its pattern or left out.
pub fn conceal_error(text: &str) -> String {
    let is_of_the_cluster = |text: &str| kind_of(text).is_some_and(|kind| kind != FailureKind::InvalidValue);
    let is_foreign = |lead: &Captures| lead.iter().skip(1).flatten().any(|class| !TRUSTED.is_match(class.as_str()));
    let ends = LEAD.captures_iter(text).filter(is_foreign).filter_map(|lead| Some(lead.get(0)?.end()));
    let is_free = |end: &usize| !is_of_the_cluster(&text[*end..]) && !ERROR_CLASS.is_match(&text[*end..]);
    if let Some(end) = ends.into_iter().find(is_free) {
        return format!("{}{LEFT_OUT}", in_templates(&text[..end]));
    }
    match is_of_the_cluster(text) {
        true => without_personal(text).into_owned(),
        false => in_templates(text),
    }
}

fn in_templates(text: &str) -> String {
    let hide = |found: &Captures| {
        let value = if SPARKS_OWN.is_match(&found[2]) { found[2].to_owned() } else { pattern(&found[2]) };
        format!("{}{value}{}", &found[1], found.get(3).map_or("", |after| after.as_str()))
    };
    let mut text =
        [&TEMPLATE, &PARTITION].iter().fold(text.to_owned(), |text, regex| regex.replace_all(&text, hide).into());
    let is_code = ["No module named", "is not defined", "has no attribute", "cannot import name"];
    if !is_code.iter().any(|words| text.contains(words)) {
        text = QUOTED.replace_all(&text, hide).into_owned();
    }
    // What comes before the error's class counts tasks and stages.
    if let Some(start) =
        text.rfind("Exception: ").or(Some(0)).filter(|_| kind_of(&text) == Some(FailureKind::InvalidValue))
    {
        let number =
            |found: &Captures| found.get(1).map_or_else(|| pattern(&found[0]), |kept| kept.as_str().to_owned());
        text = format!("{}{}", &text[..start], NUMBER.replace_all(&text[start..], number));
    }
    without_personal(&text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_is_left_and_the_kind_of_failure_is() {
        let errors = [
            r#"org.apache.spark.SparkNumberFormatException: [CAST_INVALID_INPUT] The value 'O'Zed 4111' of the type "STRING" cannot be cast to "DOUBLE""#,
            r#"[CAST_INVALID_INPUT] The value 'Zed"#,
            r#"[CAST_OVERFLOW] The value 4111000000L of the type "BIGINT" cannot be cast to "INT". SQLSTATE: 22003"#,
            "org.apache.spark.SparkArithmeticException: [NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION]  4111.25 cannot be represented as Decimal(4, 2).",
            "[ARITHMETIC_OVERFLOW] 4111 + 32000 caused overflow.",
            "[CANNOT_PARSE_TIMESTAMP] Text 'Zed' could not be parsed at index 0.",
            "[DUPLICATED_MAP_KEY] Duplicate map key Zed was found, please check the input data.",
            "[MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION] Malformed records are detected in record parsing: [Zed,null].",
            "org.apache.spark.SparkRuntimeException: [USER_RAISED_EXCEPTION] [no] customer Zed SQLSTATE: P0001",
            "java.lang.NumberFormatException: invalid input syntax for type numeric: Zed. To return NULL instead",
            r#"java.lang.NumberFormatException: For input string: "Zed""#,
            "Task 0 in stage 1.0 failed 1 times: org.apache.spark.api.python.PythonException: ValueError: bad customer Zed",
            "org.apache.spark.api.python.PythonException: shop.BadRow: Zed",
            "org.apache.spark.api.python.PythonException: ValueError: [Zed, 4111]",
            "java.sql.BatchUpdateException: Batch entry 0 INSERT INTO t VALUES (Zed) was aborted",
            "org.apache.spark.SparkException: [FAILED_EXECUTE_UDF] failed: java.lang.IllegalStateException: no Zed",
            "java.io.FileNotFoundException: File file:/lake/name=Zed/part-0 does not exist",
        ];
        for error in errors {
            let concealed = conceal_error(error);
            assert!(!concealed.contains("Zed") && !concealed.contains("4111"), "{concealed}");
            assert_eq!(kind_of(&concealed), kind_of(error), "{concealed}");
            assert_eq!(conceal_error(&concealed), concealed);
        }
        assert!(conceal_error(errors[0]).ends_with(r#"'A'Aaa 9999' of the type "STRING" cannot be cast to "DOUBLE""#));
    }

    #[test]
    fn what_speaks_of_machines_and_code_stays_whole() {
        let errors = [
            "java.lang.OutOfMemoryError: Java heap space",
            "Total size of serialized results of 12 tasks (1025.3 MiB) is bigger than spark.driver.maxResultSize (1024.0 MiB)",
            "java.lang.RuntimeException: java.io.IOException: No space left on device",
            "org.apache.spark.api.python.PythonException: ModuleNotFoundError: No module named 'shop'",
            "java.io.FileNotFoundException: File file:/lake/day=2025-03-01/part-0 does not exist",
        ];
        errors.into_iter().for_each(|error| assert_eq!(conceal_error(error), error));
    }
}
