//! What an operator gives: its rows, and its columns.

use std::collections::HashMap;
use std::rc::Rc;

use foreshock_spark::execution::layout::fixed_row_bytes;
use foreshock_types::Attribute;

use super::{Column, Entity, Figure, Grouping, Key};

/// The headers of the row and the array in which `Collect.serialize` puts a list.
pub const LIST_HEADER_BYTES: f64 = 32.0;

#[derive(Clone, Debug, Default)]
pub struct Relation {
    pub rows: Figure,
    /// Its columns' ids and names, in order.
    pub fields: Vec<(u64, Rc<str>)>,
    /// Those columns, and some of its inputs', which a final aggregate still names.
    pub columns: HashMap<u64, Rc<Column>>,
    pub detail: Detail,
}

/// What only one kind of operator knows of its rows.
#[derive(Clone, Debug, Default)]
pub enum Detail {
    #[default]
    None,
    Scan(Scanned),
    /// Of a write: what its rows take in the files, over what their columns' encodings give.
    Stored {
        ratio: f64,
    },
    /// Of an aggregate, a window or a grouped UDF.
    Groups(Rc<Grouping>),
    /// The pairs of rows with equal keys, and the keys that make many rows, with those rows.
    Join {
        pairs: f64,
        heavy: Vec<(Key, f64)>,
    },
    /// What each of an `Expand`'s projections gives.
    Projections(Rc<[Relation]>),
}

/// How much of its table a scan reads.
#[derive(Clone, Copy, Debug)]
pub struct Scanned {
    /// The share of the table's rows that lie in the files read, and the share before dynamic pruning.
    pub file_share: f64,
    pub static_share: f64,
    /// The share of those rows that skipped row groups leave.
    pub decoded_share: f64,
    /// What the columns that it reads take in the files.
    pub row_bytes: f64,
}

impl Detail {
    /// An `Expand`'s copies, after an operator that treats each row alone.
    pub fn of_each_copy(&self, change: impl Fn(&Relation) -> Relation) -> Detail {
        match self {
            Detail::Projections(copies) => Detail::Projections(copies.iter().map(change).collect()),
            _ => Detail::None,
        }
    }
}

impl Relation {
    pub fn new(rows: Figure) -> Relation {
        Relation { rows, ..Relation::default() }
    }

    pub fn rows(&self) -> f64 {
        self.rows.value
    }

    pub fn column(&self, attribute: &Attribute) -> Rc<Column> {
        self.columns.get(&attribute.id).cloned().unwrap_or_else(|| {
            let mut column = Column::untyped(attribute.is_long, Entity::rows_of(attribute.id));
            (column.distinct, column.domain) = (self.rows().max(1.0), self.rows().max(1.0));
            Rc::new(column)
        })
    }

    pub fn column_mut(&mut self, id: u64) -> Option<&mut Column> {
        self.columns.get_mut(&id).map(Rc::make_mut)
    }

    /// The column of this name, in any letter case.
    pub fn named(&self, name: &str) -> Option<&Rc<Column>> {
        self.columns.get(&self.fields.iter().find(|(_, own)| own.eq_ignore_ascii_case(name))?.0)
    }

    pub fn push(&mut self, id: u64, name: &str, column: impl Into<Rc<Column>>) {
        self.fields.push((id, name.into()));
        self.columns.insert(id, column.into());
    }

    pub fn push_as(&mut self, attribute: &Attribute, column: impl Into<Rc<Column>>) {
        self.push(attribute.id, &attribute.name, column);
    }

    /// Adds `other`'s columns after its own.
    pub fn extend(&mut self, other: &Relation) {
        self.fields.extend(other.fields.iter().cloned());
        self.columns.extend(other.fields.iter().filter_map(|(id, _)| Some((*id, other.columns.get(id)?.clone()))));
    }

    /// Its columns, in order.
    pub fn output(&self) -> impl Iterator<Item = &Rc<Column>> + Clone {
        self.fields.iter().filter_map(|(id, _)| self.columns.get(id))
    }

    pub fn change_each(&mut self, mut change: impl FnMut(&mut Column)) {
        self.columns.values_mut().for_each(|column| change(Rc::make_mut(column)));
    }

    /// The same columns, without what belongs to the operator that made them.
    pub fn passed_on(&self) -> Relation {
        Relation { rows: self.rows, fields: self.fields.clone(), columns: self.columns.clone(), detail: Detail::None }
    }

    pub fn grouping(&self) -> Option<&Grouping> {
        if let Detail::Groups(grouping) = &self.detail { Some(grouping) } else { None }
    }

    /// For a join: the pairs of rows with equal keys, and the keys that make many rows.
    pub fn pairs(&self) -> (f64, &[(Key, f64)]) {
        if let Detail::Join { pairs, heavy } = &self.detail { (*pairs, heavy) } else { (self.rows(), &[]) }
    }

    pub fn scanned(&self) -> Scanned {
        let whole = Scanned { file_share: 1.0, static_share: 1.0, decoded_share: 1.0, row_bytes: 0.0 };
        if let Detail::Scan(scanned) = self.detail { scanned } else { whole }
    }

    /// Takes in that a scan decoded so many of its rows.
    pub fn decode(&mut self, rows: f64) {
        if let Detail::Scan(scanned) = &mut self.detail {
            scanned.decoded_share = (rows / self.rows.value.max(1.0)).min(1.0);
        }
    }

    /// Restores what every rule may break: the rows are finite, and no column has more values than rows.
    pub fn normalize(&mut self) {
        const MOST_ROWS: f64 = 1e30;
        let rows = if self.rows().is_nan() { 0.0 } else { self.rows().clamp(0.0, MOST_ROWS) };
        self.rows.value = rows;
        for column in self.columns.values_mut() {
            let distinct = column.distinct_among(rows);
            if distinct != column.distinct || column.domain.is_infinite() {
                let column = Rc::make_mut(column);
                column.distinct = distinct;
                column.domain = if column.domain.is_infinite() { distinct } else { column.domain };
            }
        }
    }

    /// The mean size of an `UnsafeRow`.
    pub fn row_bytes(&self) -> f64 {
        self.row_bytes_among(self.rows())
    }

    /// The mean size of a row when its groups are in `rows` pieces, as after a partial aggregate.
    pub fn row_bytes_among(&self, rows: f64) -> f64 {
        fixed_row_bytes(self.fields.len()) + self.output().map(|column| self.width_among(column, rows)).sum::<f64>()
    }

    pub fn width_among(&self, column: &Column, rows: f64) -> f64 {
        match column.size.collected {
            true => LIST_HEADER_BYTES + column.width() * (self.rows() / rows.max(1e-9)).min(1.0),
            false => column.width() * (1.0 - column.nulls),
        }
    }

    /// The mean size of a row, known as well as its least known width.
    pub fn row_size(&self) -> Figure {
        let variable = self.output().map(|column| column.size.width).filter(|width| width.value > 0.0);
        let weakest = variable.max_by_key(|width| width.basis);
        weakest.unwrap_or(Figure::derived(0.0, "the columns' types")).at(self.row_bytes())
    }
}
