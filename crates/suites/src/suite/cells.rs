//! Turns a table's rows into cases. A cell is text unless its column, or the schema, says otherwise.

use std::path::Path;

use evaluators::Method;
use guard_core::Guard;
use itertools::Itertools;
use json::files::Folder;
use json::{Invalid, LoadError, Value, quote};

use super::cell_types::types_at;
use super::columns::{Nested, steps};
use super::definition::CaseDefinition;
use super::numbers::{Marks, Point, number};
use super::table::{TableCell, normal};
use super::{SuiteDefinition, Table};

pub(super) struct Sheet<'s> {
    pub suite: &'s SuiteDefinition,
    pub guard: &'s Guard,
    /// What the templates read.
    pub variables: Vec<&'s str>,
    pub folder: &'s Folder,
}

/// A case field such as `expected.total`, and the column that holds it.
struct FieldColumn {
    field: Vec<String>,
    position: usize,
    point: Point,
}

impl Sheet<'_> {
    /// `add` gets each case, and whether the table has a column of answers. Returns a note on a row that it left out.
    pub(super) fn read(
        &self,
        path: &Path,
        mut add: impl FnMut(&Value, bool) -> Result<(), Invalid>,
    ) -> Result<Option<String>, LoadError> {
        let mapped = self.suite.columns.values().map(String::as_str);
        let known = mapped
            .chain(["id"])
            .chain(self.variables.iter().copied())
            .chain(CaseDefinition::KEYS);
        let mut table = Table::read(path, &known.unique().collect_vec())?;
        let totals = table.drop_totals();
        let columns = self
            .columns(&table)
            .map_err(|cause| LoadError::at(path.display(), (table.header_line, 1), cause))?;
        let has_answers = columns.iter().any(|column| column.field[0] == "expected");
        for row in &table.rows {
            self.case(&table, &columns, &row.cells)
                .and_then(|case| add(&case, has_answers))
                .map_err(|cause| LoadError::at(path.display(), (row.line, 1), cause))?;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(totals.map(|line| format!("Row {line} of {name} holds totals, and is no case.")))
    }

    fn columns(&self, table: &Table) -> Result<Vec<FieldColumn>, Invalid> {
        let marks_at = |position: usize| {
            let cells = table.rows.iter().map(|row| &row.cells[position]);
            Marks::of(
                cells
                    .filter(|cell| !cell.is_typed)
                    .map(|cell| cell.text.as_str()),
            )
        };
        let marks = (0..table.headings.len()).map(marks_at).collect_vec();
        let uses_commas = table.separator == Some(b';') || marks.iter().any(|marks| marks.comma);
        let column_at = |field, position: usize| FieldColumn {
            field,
            position,
            point: marks[position].point(uses_commas),
        };
        let mapped = |(field, heading): (&String, &String)| match table.column(heading) {
            Some(position) => Ok(column_at(steps(field), position)),
            None => Err(Invalid::new(format!(
                "for '{field}' in 'columns': {}",
                words::unknown(
                    "heading",
                    heading,
                    table.headings.iter().map(String::as_str)
                )
            ))),
        };
        let mut columns: Vec<_> = self.suite.columns.iter().map(mapped).try_collect()?;
        for (position, heading) in table
            .headings
            .iter()
            .enumerate()
            .filter(|(_, heading)| !heading.is_empty())
        {
            let mut field = steps(heading);
            let names = CaseDefinition::KEYS.iter().chain(&self.variables);
            match names
                .copied()
                .find(|name| normal(name) == normal(&field[0]))
            {
                Some(known) => known.clone_into(&mut field[0]),
                None => field = vec![normal(heading)],
            }
            let is_taken = |column: &FieldColumn| {
                column.field.starts_with(&field)
                    || (column.position == position && !self.variables.contains(&&*field[0]))
            };
            if !columns.iter().any(is_taken) {
                columns.push(column_at(field, position));
            }
        }
        Ok(columns)
    }

    fn case(
        &self,
        table: &Table,
        columns: &[FieldColumn],
        cells: &[TableCell],
    ) -> Result<Value, Invalid> {
        let cell_of = |name: &str| {
            columns
                .iter()
                .find(|column| column.field == [name])
                .map(|column| &*cells[column.position].text)
                .filter(|cell| !cell.is_empty())
        };
        let method = cell_of("grading_method")
            .and_then(|name| Value::string(&normal(name)).ok()?.to().ok())
            .or(self.suite.grading.method);
        let own_schema = cell_of("output_schema").filter(|_| {
            columns
                .iter()
                .any(|column| column.field[0] == "expected" && column.field.len() > 1)
        });
        let own_schema = own_schema.and_then(|cell| {
            self.guard
                .standalone_schema(
                    &Value::parse(cell)
                        .ok()
                        .or_else(|| Value::string(cell).ok())?,
                    self.folder,
                )
                .ok()
        });
        let guard = match &own_schema {
            Some(schema) => &self.guard.with_schema(schema)?,
            None => self.guard,
        };
        let schema = guard.schema().map(Value::node);

        let mut case = Nested::default();
        for FieldColumn {
            field,
            position,
            point,
        } in columns
        {
            let TableCell {
                text: cell,
                is_typed,
            } = &cells[*position];
            let point = if *is_typed { &Point::Decimal } else { point };
            let mut field = field.clone();
            let json = match (field[0].as_str(), field.len()) {
                ("expected", 2..) => {
                    let types = schema
                        .map(|schema| types_at(schema, &mut field[1..]))
                        .unwrap_or_default();
                    match typed(cell, &types, *point) {
                        Err(_) if *is_typed && types.is_empty() => Ok(cell.clone()),
                        json => json.or_else(|cause| {
                            self.as_written(cell, &field[1..], *point).ok_or(cause)
                        }),
                    }
                }
                // An empty cell gives no answer. The answer `null` is written out.
                ("expected", _) if cell.is_empty() => continue,
                ("documents" | "texts" | "grading", 2..) if cell.is_empty() => continue,
                (name, _) if cell.is_empty() && name != "id" => Ok("null".to_owned()),
                ("expected", _) => whole_answer(cell, method, *point)
                    .or_else(|cause| self.as_written(cell, &[], *point).ok_or(cause)),
                ("texts" | "tags" | "checks", 1)
                    if looks_like_json(cell) && !self.variables.contains(&&*field[0]) =>
                {
                    json_cell(cell)
                }
                ("grading_method", _) => Ok(quote(&normal(cell))),
                ("output_schema" | "documents" | "grading", _) if looks_like_json(cell) => {
                    json_cell(cell)
                }
                ("grading", _) => typed(cell, &["number", "boolean", "string"], *point),
                _ => Ok(quote(cell)),
            };
            case.insert(
                &field,
                json.map_err(|cause| {
                    Invalid::new(format!("column '{}': {cause}", table.headings[*position]))
                })?,
            )?;
        }
        case.to_value()
    }

    /// A cell whose type is in doubt goes on as text, if the grading says how to read its field. `1.210` does not, where
    /// the table has decimal commas.
    fn as_written(&self, cell: &str, keys: &[String], point: Point) -> Option<String> {
        let is_ambiguous = point != Point::Decimal
            && number(cell, point).is_err()
            && words::read_amount(cell, '.').is_some();
        (!looks_like_json(cell) && !is_ambiguous && self.suite.grading.reads(keys))
            .then(|| quote(cell))
    }
}

fn looks_like_json(cell: &str) -> bool {
    cell.starts_with(['{', '['])
}

fn json_cell(cell: &str) -> Result<String, String> {
    let advice = "A JSON cell must be in double quotes, with the quotes inside it doubled, or it spills into the next column";
    Value::parse(cell)
        .map(|_| cell.to_owned())
        .map_err(|error| {
            format!(
                "'{}' is not valid JSON ({error}). {advice}",
                words::clip(cell)
            )
        })
}

fn whole_answer(cell: &str, method: Option<Method>, point: Point) -> Result<String, String> {
    match method {
        None | Some(Method::JsonExact | Method::JsonSubset) if looks_like_json(cell) => {
            json_cell(cell)
        }
        Some(Method::JsonExact | Method::JsonSubset) => {
            Ok(json_cell(cell).unwrap_or_else(|_| quote(cell)))
        }
        Some(Method::Contains) if cell.starts_with("[\"") => json_cell(cell),
        Some(Method::Number) => number(cell, point),
        _ => Ok(quote(cell)),
    }
}

/// A cell as one of the types that the schema allows for its field.
fn typed(cell: &str, types: &[&str], point: Point) -> Result<String, String> {
    let allows = |name| types.contains(&name);
    let is_numeric = allows("number") || allows("integer");
    let is_truth = ["true", "false"].contains(&&*cell.to_lowercase());
    match number(cell, point) {
        _ if cell.is_empty() => Ok("null".to_owned()),
        _ if looks_like_json(cell)
            && (!allows("string") || allows("object") || allows("array")) =>
        {
            json_cell(cell)
        }
        _ if is_truth && allows("boolean") => Ok(cell.to_lowercase()),
        Ok(number) if is_numeric && (number == cell || !allows("string")) => Ok(number),
        _ if allows("string") => Ok(quote(cell)),
        // LibreOffice may save a truth value as a number that is shown as one.
        _ if allows("boolean") && matches!(cell, "0" | "1") => Ok((cell == "1").to_string()),
        Err(cause) if is_numeric => Err(cause),
        _ if !types.is_empty() => Err(format!(
            "'{}' is not of the schema's type, {}",
            words::clip(cell),
            types.join(" or ")
        )),
        _ if Value::parse(cell).is_ok() => Err(format!(
            "'{cell}' may be text or not, and no schema gives this field's type"
        )),
        _ => Ok(quote(cell)),
    }
}
