//! A profile, column by column.

use foreshock_types::profile::{Measure, Metadata, MetadataSource};
use foreshock_types::{ColumnProfile, Profile, TableProfile};

use crate::{Document, Table, percent, plural};

const MOST_COLUMNS: usize = 40;
const MOST_NAMED: usize = 4;
const LONGEST_VALUE: usize = 24;

/// The tables of a profile.
pub fn profile(profile: &Profile) -> Document {
    let mut document = Document::new("Profile");
    for table in &profile.tables {
        let mut columns = Table::new(["column", "type", "nulls", "distinct", "most frequent", "malformed"]);
        for column in &table.columns {
            columns.row(cells(table, column));
        }
        columns.limit(MOST_COLUMNS);
        document.heading(&table.name).paragraph(volume(table)).table(columns);
        let keys = table
            .keys
            .iter()
            .map(|key| format!("({}): {} distinct", key.columns.join(", "), foreshock_types::Rows(key.distinct)));
        let filtered =
            table.filtered.iter().map(|view| format!("{} rows where {}", view.rows, view.conditions.join(" and ")));
        document.list(keys.chain(filtered));
        if let Some(metadata) = table.metadata {
            document.paragraph("A scan would add:").list(lacks(table, metadata));
        }
    }
    if profile.tables.iter().any(|table| table.metadata.is_some()) {
        document.note("~ marks an estimate, and ? what metadata does not tell.");
    }
    document
}

/// What a profile from metadata lacks, in words.
fn lacks(table: &TableProfile, metadata: Metadata) -> Vec<String> {
    let of = |measure: Measure, what: &str| {
        let open = table.columns.iter().filter(|column| !column.is_exact(measure));
        let names: Vec<&str> = open.map(|column| &*column.name).collect();
        match names.len() {
            0 => None,
            1..=MOST_NAMED => Some(format!("{what}, in {}", names.join(", "))),
            count => Some(format!("{what}, in {count} columns")),
        }
    };
    let lacks = [
        (!metadata.has_exact_rows).then(|| "the exact number of rows".to_owned()),
        of(Measure::Top, "hot keys, which make one task slow or fail"),
        of(Measure::Casts, "text that a cast rejects"),
        of(Measure::Distinct, "counts of distinct values, which decide the sizes of joins and groups"),
        of(Measure::Nulls, "counts of nulls"),
        of(Measure::Width, "the sizes of values"),
        of(Measure::Quantiles, "how values are spread over their range"),
        Some("with --for, what the pipeline's filters keep, and the rows on which its expressions fail".to_owned()),
    ];
    lacks.into_iter().flatten().collect()
}

fn volume(table: &TableProfile) -> String {
    let slice = table.slice.as_ref().map(|slice| format!(" where {slice}")).unwrap_or_default();
    let estimate = table
        .fraction
        .map(|share| format!(" Estimated from {} of the table: rare values may be missing.", percent(share)));
    let source = table.metadata.map(|metadata| match metadata.source {
        MetadataSource::Footers => " From the files' footers: no row was read.",
        MetadataSource::DeltaLog => " From the Delta log and a few footers: no row was read.",
        MetadataSource::Manifests => " From the manifests: no row was read.",
        MetadataSource::Catalog => " From the catalog's statistics: no row was read.",
    });
    let about = if table.metadata.is_some_and(|metadata| !metadata.has_exact_rows) { "About " } else { "" };
    let deleted = table.deleted_rows.map(|rows| format!(" They also hold {rows} deleted rows.")).unwrap_or_default();
    let files = plural(table.file_count(), "file");
    format!(
        "{about}{} rows{slice}, {} of {} in {files}.{deleted}{}",
        table.rows,
        table.bytes,
        table.format,
        estimate.as_deref().or(source).unwrap_or_default()
    )
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn cells(table: &TableProfile, column: &ColumnProfile) -> [String; 6] {
    let share = |rows: f64| percent(rows / table.rows.f64());
    let top = column.top.first().filter(|top| top.count.0 > 1).map(|top| match &top.value {
        Some(value) => format!("{} ({})", shortened(&value.to_string()), share(top.count.f64())),
        None => share(top.count.f64()),
    });
    let malformed = column.malformed(table.rows).map(|failures| {
        let example = failures.examples.first().map(|example| format!(", as {:?}", shortened(example)));
        let example =
            example.or(failures.patterns.first().map(|like| format!(", shaped like {:?}", shortened(&like.pattern))));
        format!("{} not {}{}", failures.count, failures.to, example.unwrap_or_default())
    });
    let marked = |measure: Measure, text: String| match column.knows(measure) {
        true if column.is_exact(measure) => text,
        true => format!("~{text}"),
        false => "?".to_owned(),
    };
    [
        column.name.clone(),
        shortened(&column.data_type),
        marked(Measure::Nulls, if column.nulls.0 == 0 { "none".to_owned() } else { share(column.nulls.f64()) }),
        marked(
            Measure::Distinct,
            column.distinct.map_or("-".to_owned(), |count| foreshock_types::Rows(count).to_string()),
        ),
        marked(Measure::Top, top.unwrap_or_default()),
        marked(Measure::Casts, malformed.unwrap_or_default()),
    ]
}
