//! `/metrics`. Each tenant is read once, and the text is made from those readings while it is sent.

mod families;
mod text;

use hither_limits::monitoring::{LABELLED_FUNCTIONS, SCRAPED_FUNCTIONS};

use self::{
    families::{LATENCY, LATENCY_BOUNDS_US, OF_FUNCTIONS, OF_TENANTS},
    text::{Number, header, kind_name, label, sample},
};
use crate::{
    Figure, FunctionReading, Reading, Source, Watched,
    answer::{Answer, CHUNK_BYTES, Content, answer},
    source::Scope,
};

/// One tenant.
struct Row {
    label: String,
    reading: Reading,
    /// Each with all its labels.
    functions: Vec<(String, FunctionReading)>,
    unlabelled_functions: usize,
}

impl Row {
    fn new(tenant: &dyn Watched) -> Self {
        let own = label("tenant", tenant.name());
        let (functions, unlabelled_functions) = tenant.labelled_functions();
        let with_labels =
            |it: FunctionReading| (format!("{own},{}", label("function", &it.name)), it);
        Self {
            reading: tenant.reading(),
            functions: functions.into_iter().map(with_labels).collect(),
            unlabelled_functions,
            label: own,
        }
    }

    fn keep_functions(&mut self, most: usize) {
        self.unlabelled_functions += self.functions.len().saturating_sub(most);
        self.functions.truncate(most);
        self.functions.shrink_to_fit();
    }
}

/// The tenants so far, whose functions stay within the bound for one scrape.
struct Rows {
    all: Vec<Row>,
    functions: usize,
    most_functions_each: usize,
}

impl Rows {
    fn add(&mut self, mut row: Row) {
        row.keep_functions(self.most_functions_each);
        self.functions += row.functions.len();
        self.all.push(row);
        while self.functions > SCRAPED_FUNCTIONS && self.most_functions_each > 0 {
            self.most_functions_each -= 1;
            let most = self.most_functions_each;
            self.all.iter_mut().for_each(|row| row.keep_functions(most));
            self.functions = self.all.iter().map(|row| row.functions.len()).sum();
        }
    }
}

pub(crate) async fn scrape(source: &dyn Source, scope: &Scope) -> Answer {
    let mut rows = Rows {
        all: Vec::new(),
        functions: 0,
        most_functions_each: LABELLED_FUNCTIONS,
    };
    scope.walk(source, |it| rows.add(Row::new(it))).await;
    let figures = match scope {
        Scope::Server => source.figures(),
        Scope::Tenant(_) => Vec::new(),
    };
    let bounds = LATENCY_BOUNDS_US.map(|us| format!(",le=\"{}\"}}", us as f64 / 1e6));
    let page = Page {
        figures,
        rows: rows.all,
        bounds,
        family: 0,
        row: 0,
    };
    answer(text::CONTENT_TYPE, Content::Chunks(Box::new(page)))
}

/// The text in chunks. The format wants a family's samples together, so it passes over the rows for each.
struct Page {
    figures: Vec<Figure>,
    rows: Vec<Row>,
    /// What follows the tenant's label in each bucket of the histogram.
    bounds: [String; LATENCY_BOUNDS_US.len()],
    family: usize,
    row: usize,
}

impl Iterator for Page {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let mut out = Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 4);
        write_figures(&mut out, &std::mem::take(&mut self.figures));
        while out.len() < CHUNK_BYTES && self.family <= OF_TENANTS.len() + OF_FUNCTIONS.len() {
            match self.rows.get(self.row) {
                Some(row) => {
                    self.write(&mut out, row);
                    self.row += 1;
                }
                None => (self.family, self.row) = (self.family + 1, 0),
            }
        }
        (!out.is_empty()).then_some(out)
    }
}

impl Page {
    /// Writes one tenant's samples of the current family.
    fn write(&self, out: &mut Vec<u8>, row: &Row) {
        let begin = |out: &mut Vec<u8>, name, kind, help| {
            if self.row == 0 {
                header(out, name, kind, help);
            }
        };
        if let Some(family) = OF_TENANTS.get(self.family) {
            begin(out, family.name, kind_name(family.kind), family.help);
            sample(
                out,
                &[family.name, "{", &row.label, "}"],
                (family.read)(row),
            );
        } else if let Some(family) = OF_FUNCTIONS.get(self.family - OF_TENANTS.len()) {
            begin(out, family.name, kind_name(family.kind), family.help);
            for (labels, function) in &row.functions {
                sample(
                    out,
                    &[family.name, "{", labels, "}"],
                    (family.read)(function),
                );
            }
        } else {
            begin(out, LATENCY.0, "histogram", LATENCY.1);
            self.write_latency(out, row);
        }
    }

    fn write_latency(&self, out: &mut Vec<u8>, row: &Row) {
        let (latency, name, label) = (&row.reading.pulse.latency, LATENCY.0, &*row.label);
        let shown = (latency.cumulative()).filter(|it| LATENCY_BOUNDS_US.contains(&it.0));
        for ((_, count), bound) in shown.zip(&self.bounds) {
            sample(out, &[name, "_bucket{", label, bound], count.into());
        }
        let (count, sum) = (
            latency.count().into(),
            Number::Nanoseconds(latency.sum_ns()),
        );
        sample(out, &[name, "_bucket{", label, ",le=\"+Inf\"}"], count);
        sample(out, &[name, "_sum{", label, "}"], sum);
        sample(out, &[name, "_count{", label, "}"], count);
    }
}

fn write_figures(out: &mut Vec<u8>, figures: &[Figure]) {
    for family in figures.chunk_by(|first, second| first.name == second.name) {
        header(
            out,
            family[0].name,
            kind_name(family[0].kind),
            family[0].help,
        );
        for figure in family {
            let labels = (figure.label.iter())
                .map(|(name, value)| format!("{{{}}}", label(name, value)))
                .collect::<String>();
            sample(out, &[figure.name, &labels], Number::Real(figure.value));
        }
    }
}
