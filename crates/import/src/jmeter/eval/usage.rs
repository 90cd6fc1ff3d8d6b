//! How a test plan uses its variables. Each pass of the translation adds to what the earlier passes found.

use std::collections::BTreeSet;

#[derive(Default, Clone, PartialEq)]
pub(crate) struct Usage {
    /// The variables that something assigns while the test runs. These cannot be constants.
    pub assigned: BTreeSet<String>,
    /// Those that something reads. JMeter's implicit variables, such as `id_g2` or a loop's index, exist only then.
    pub read: BTreeSet<String>,
    /// Those whose numbered values or count are read, as in `id_2` and `id_matchNr`.
    pub read_as_list: BTreeSet<String>,
}

impl Usage {
    /// The regex groups of an extractor that are read: 2 for `name_g2`.
    pub fn groups_read(&self, name: &str) -> Vec<u32> {
        let prefix = format!("{name}_g");
        let suffixes = self.read.range(prefix.clone()..).map_while(|name| name.strip_prefix(&prefix));
        suffixes.filter_map(|number| number.parse().ok()).collect()
    }
}
