//! Iceberg's REST catalog protocol, as far as it takes to find a table's metadata file.

use std::collections::BTreeMap;
use std::io::BufReader;

use anyhow::{Context, Result};
use foreshock_io::{File, Location, http};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::TableSource;

/// Secrets are no flags, since other users of a machine can read a command line.
const TOKEN: &str = "FORESHOCK_CATALOG_TOKEN";
/// `CLIENT_ID:SECRET`, for OAuth2's client credentials flow.
const CREDENTIAL: &str = "FORESHOCK_CATALOG_CREDENTIAL";
const SCOPE: &str = "FORESHOCK_CATALOG_SCOPE";
const OAUTH_URL: &str = "FORESHOCK_CATALOG_OAUTH_URL";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// An Iceberg REST catalog that has been reached.
pub struct Catalog {
    /// Where its namespaces are.
    base: Location,
    /// Between the levels of a namespace.
    separator: String,
    token: Option<String>,
}

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    defaults: BTreeMap<String, String>,
    #[serde(default)]
    overrides: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct LoadedTable {
    metadata_location: String,
}

#[derive(Deserialize)]
struct Grant {
    access_token: String,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn address(location: &Location) -> Result<String> {
    let url = location.as_web().context("give the catalog as an http or https URL")?;
    Ok(url.as_str().split(['?', '#']).next().unwrap_or_default().trim_end_matches('/').to_owned())
}

fn parsed<T: DeserializeOwned>(answer: &File) -> Result<T> {
    // The cause may quote the answer, and so a token.
    let value = serde_json::from_reader(BufReader::new(answer.reader()?)).ok();
    value.with_context(|| format!("the answer of {} is not an Iceberg REST catalog's", answer.location))
}

impl Catalog {
    /// `url` is what Spark's `spark.sql.catalog.NAME.uri` holds. The token or the credential comes from the environment.
    pub fn connect(url: &Location, warehouse: Option<&str>) -> Result<Catalog> {
        let base = if url.name() == "v1" { url.clone() } else { url.join("v1") };
        let token = variable(TOKEN).map(Ok).or_else(|| Some(log_in(&base, &variable(CREDENTIAL)?))).transpose()?;
        let mut catalog = Catalog { base, separator: String::new(), token };
        let query = warehouse.map(|name| format!("?warehouse={}", utf8_percent_encode(name, ESCAPED)));
        let hint = "cannot use the catalog: check --catalog, and --warehouse if it has several";
        let Config { defaults, overrides } =
            catalog.get(&format!("config{}", query.unwrap_or_default())).context(hint)?;
        let setting = |key: &str| {
            overrides.get(key).or(defaults.get(key)).map(|text| percent_decode_str(text).decode_utf8_lossy())
        };
        catalog.separator = setting("namespace-separator").map_or("\u{1f}".to_owned(), Into::into);
        if let Some(prefix) = overrides.get("prefix").or(defaults.get("prefix")) {
            // It comes escaped for a URL.
            catalog.base = format!("{}/{}", address(&catalog.base)?, prefix.trim_matches('/')).parse()?;
        }
        Ok(catalog)
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let answer = http::download(&format!("{}/{path}", address(&self.base)?), self.token.as_deref());
        parsed(&answer.map_err(|error| match error.downcast_ref() {
            Some(http::Status(401 | 403)) if self.token.is_none() => {
                error.context(format!("put a token in {TOKEN}, or CLIENT_ID:SECRET in {CREDENTIAL}"))
            }
            _ => error,
        })?)
    }

    /// The table that `source` names as `namespace.table`. A path or a URL stays as it is.
    pub fn resolve(&self, source: TableSource) -> Result<TableSource> {
        let path = source.location.as_local().filter(|path| path.components().count() == 1 && !path.exists());
        let Some(whole) = path.map(|path| path.to_string_lossy().replace('`', "")) else { return Ok(source) };
        let (namespace, table) = whole.rsplit_once('.').with_context(|| format!("write {whole} as NAMESPACE.TABLE"))?;
        let [namespace, table] = [&namespace.replace('.', &self.separator), table]
            .map(|name| utf8_percent_encode(name, ESCAPED).to_string());
        let loaded: LoadedTable = self.get(&format!("namespaces/{namespace}/tables/{table}")).map_err(|error| {
            match error.downcast_ref() {
                Some(http::Status(404)) => error.context(format!(
                    "the catalog has no table {whole}. Write NAMESPACE.TABLE, without the catalog's own name"
                )),
                _ => error,
            }
        })?;
        let location = super::metadata::local_path(&loaded.metadata_location).parse()?;
        Ok(TableSource { name: source.name.or(Some(whole)), location, ..source })
    }
}

fn log_in(base: &Location, credential: &str) -> Result<String> {
    let (id, secret) = credential.split_once(':').with_context(|| format!("write {CREDENTIAL} as CLIENT_ID:SECRET"))?;
    let url = variable(OAUTH_URL).map_or_else(|| address(&base.join("oauth/tokens")), Ok)?;
    let scope = variable(SCOPE).unwrap_or("catalog".to_owned());
    let form = [("grant_type", "client_credentials"), ("client_id", id), ("client_secret", secret), ("scope", &scope)];
    let grant = http::post_form(&url, &form).and_then(|answer| parsed::<Grant>(&answer));
    Ok(grant.with_context(|| format!("cannot log in: check {CREDENTIAL}, {SCOPE} and {OAUTH_URL}"))?.access_token)
}
