//! An entry of a plan's `data`.

use plimsoll_model::Invalid;
use plimsoll_model::plan::Table;

use super::scope::Scope;
use super::symbols::check_name;
use crate::data::{self, Hints};
use crate::plan::schema::Data;
use crate::template::placeholders;

/// Whatever is guessed or skipped is added to `notes`.
pub(super) fn read(
    scope: &Scope,
    name: &str,
    data: &Data,
    notes: &mut Vec<String>,
) -> Result<Table, Invalid> {
    check_name(name)?;
    let path = scope.constant(&data.file)?;
    let bytes = (scope.files)(&path, Table::MAX_BYTES / 3)?;
    let Data { separator, skip, plain, spare_cells, .. } = *data;
    let encoding = data.encoding.as_ref().map(|name| scope.constant(name)?.parse()).transpose()?;
    let (wanted, columns) = (&columns_used(scope.source.text, name)[..], &data.columns[..]);
    let hints = Hints { wanted, columns, encoding, separator, skip, plain, spare_cells };
    let table = data::read(name, data.order, &path, &bytes, &hints, notes)?;
    tracing::debug!(name, rows = table.rows(), columns = table.columns.len(), "read a data file");
    Ok(table)
}

/// The columns that the plan seems to use. They distinguish the header from a title above it, and one separator from
/// another, so they are needed before any template can be compiled.
fn columns_used<'a>(plan: &'a str, table: &str) -> Vec<&'a str> {
    let (prefix, mut columns) = (format!("{table}."), Vec::new());
    for expression in placeholders(plan) {
        for (at, _) in expression.match_indices(&prefix) {
            if at == 0 || expression[..at].ends_with(['(', ',', ' ', '{']) {
                let rest = expression[at + prefix.len()..].split([')', '}']).next().unwrap_or_default();
                // A comma either is part of the column's name or ends an argument.
                columns.extend([rest, rest.split(',').next().unwrap_or(rest)].map(str::trim));
            }
        }
    }
    columns
}
