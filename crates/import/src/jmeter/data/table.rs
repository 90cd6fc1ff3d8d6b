//! A data file as an entry of the plan's `data`.

use plimsoll_formats::plan::schema::Data;
use plimsoll_formats::template::escape;
use plimsoll_formats::{Decoded, Encoding};
use plimsoll_model::plan::RowOrder;

use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{Csv, OnEof, Sharing};

/// How a file is read. Elements that share a cursor must agree on it.
#[derive(PartialEq)]
pub(super) struct Layout {
    path: String,
    encoding: Option<Encoding>,
    separator: Option<char>,
    quoted: bool,
    skips_first: bool,
    order: RowOrder,
}

impl Layout {
    pub fn new(eval: &mut Evaluator, csv: &Csv, path: String, has_header: bool) -> Result<Self, Reason> {
        let separator = eval.constant(&csv.separator)?.replace("\\t", "\t");
        if !csv.quoted && separator.chars().count() > 1 {
            return Err(format!("the delimiter {separator:?} has more than one character"));
        }
        let encoding = match eval.constant(&csv.encoding)?.trim() {
            "" => None,
            // Without a byte-order mark, Java assumes big-endian.
            name if name.eq_ignore_ascii_case("utf-16") => "utf-16be".parse().ok(),
            name => Some(name.parse().map_err(|_| format!("the fileEncoding {name:?} is not supported"))?),
        };
        let recycles = csv.on_eof == OnEof::Recycle;
        if csv.is_random && !recycles {
            eval.log.warn("its rows are used again when they run out");
        }
        let order = match (csv.is_random, csv.sharing == Sharing::Thread, recycles) {
            (true, ..) => RowOrder::Random,
            (_, true, true) => RowOrder::PerUser,
            (_, true, false) => RowOrder::UniquePerUser,
            (_, false, true) => RowOrder::Sequential,
            (_, false, false) => RowOrder::Unique,
        };
        let (separator, skips_first) = (separator.chars().next(), csv.skips_first || has_header);
        Ok(Self { path, encoding, separator, quoted: csv.quoted, skips_first, order })
    }
}

/// Enough about a file's contents to leave out the keys that would change nothing.
struct Preview {
    header: Vec<String>,
    max_cells: usize,
    /// Some cell has quotes or spaces that a plan would strip.
    has_padding: bool,
}

impl Preview {
    fn of(bytes: &[u8], layout: &Layout) -> Option<Self> {
        let text = Decoded::new(&layout.path, bytes, layout.encoding).ok()?.text;
        let is_separator = |c: char| layout.separator.map_or(",;\t|".contains(c), |given| given == c);
        let lines = || text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("sep="));
        let name = |cell: &str| cell.trim().trim_matches('"').to_owned();
        Some(Self {
            header: lines().next()?.split(is_separator).map(name).collect(),
            max_cells: lines().map(|line| line.split(is_separator).count()).max()?,
            has_padding: lines()
                .any(|line| line.contains('"') || line.split(is_separator).any(|cell| cell.trim() != cell)),
        })
    }
}

pub(super) struct Table {
    pub place: String,
    pub layout: Layout,
    /// Each is named by the first element that reads it.
    columns: Vec<String>,
    /// The plan takes the column names from the file's first line.
    has_header: bool,
    /// `None` if the file is missing.
    preview: Option<Preview>,
}

impl Table {
    pub fn new(place: &str, layout: Layout, has_header: bool, contents: Option<Vec<u8>>) -> Self {
        let preview = contents.and_then(|bytes| Preview::of(&bytes, &layout));
        let mut table = Self { place: place.to_owned(), layout, columns: Vec::new(), has_header, preview };
        if has_header {
            table.columns = table.header();
        }
        table
    }

    pub fn header(&self) -> Vec<String> {
        self.preview.as_ref().map_or(Vec::new(), |preview| preview.header.clone())
    }

    /// The name of the column at `index`, which becomes `name` if it has none yet.
    pub fn column(&mut self, index: usize, name: &str) -> Option<&String> {
        if index == self.columns.len() && !self.has_header {
            let is_taken = self.columns.iter().any(|known| known == name);
            self.columns.push(if is_taken { format!("{name}_{}", index + 1) } else { name.to_owned() });
        }
        self.columns.get(index)
    }

    pub fn into_data(self, names_hosts: bool) -> Data {
        let Layout { path, encoding, separator, quoted, skips_first, order } = self.layout;
        let (preview, has_names) = (self.preview.as_ref(), !self.has_header);
        Data {
            source: Some(self.place),
            file: escape(&path),
            order,
            encoding: encoding.map(|encoding| encoding.name().to_owned()),
            separator: separator.filter(|c| *c != ',' || has_names),
            skip: usize::from(skips_first && has_names),
            plain: !quoted && preview.is_none_or(|preview| preview.has_padding),
            spare_cells: has_names && preview.is_none_or(|preview| preview.max_cells > self.columns.len()),
            columns: if has_names { self.columns } else { Vec::new() },
            names_hosts,
        }
    }
}
