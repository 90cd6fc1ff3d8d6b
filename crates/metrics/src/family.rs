//! The series of each metric of one kind, and the limit on their number.

use std::borrow::Cow;

use indexmap::{Equivalent, IndexMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::metric::{Aggregate, Metric};
use crate::tag::{Tag, Tags};

type SeriesMap<V> = IndexMap<Tags, V, foldhash::fast::RandomState>;

/// All the series of one metric, in the order in which they were first recorded.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(serialize = "V: Serialize", deserialize = "V: Deserialize<'de>"))]
struct Family<V> {
    name: Cow<'static, str>,
    max_series: usize,
    #[serde(serialize_with = "serialize_series", deserialize_with = "deserialize_series")]
    series: SeriesMap<V>,
}

fn serialize_series<V: Serialize, S: Serializer>(series: &SeriesMap<V>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(series)
}

fn deserialize_series<'de, V: Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<SeriesMap<V>, D::Error> {
    Vec::<(Tags, V)>::deserialize(from).map(SeriesMap::from_iter)
}

/// Looks a series up by borrowed tags.
#[derive(Hash)]
struct Lookup<'a>(&'a [Tag<'a>]);

impl Equivalent<Tags> for Lookup<'_> {
    #[inline]
    fn equivalent(&self, stored: &Tags) -> bool {
        *self.0 == **stored
    }
}

impl<V: Aggregate> Family<V> {
    #[inline]
    fn series(&mut self, tags: &[Tag]) -> &mut V {
        match self.series.get_index_of(&Lookup(tags)) {
            Some(index) => &mut self.series[index],
            None => self.insert(tags),
        }
    }

    #[cold]
    fn insert(&mut self, tags: &[Tag]) -> &mut V {
        let tags = if self.series.len() < self.max_series { tags } else { &[Tag::OVERFLOW] };
        self.series.entry(tags.iter().map(Tag::to_static).collect()).or_default()
    }
}

/// A list, because a workload has few metrics, however many series they have.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Families<V>(Vec<Family<V>>);

impl<V: Aggregate> Families<V> {
    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|family| family.name == name)
    }

    /// The value of a series, which is created if it is new.
    #[inline]
    pub fn series(&mut self, metric: &Metric<V>, tags: &[Tag]) -> &mut V {
        let index = self.position(metric.name).unwrap_or_else(|| {
            let (name, max_series) = (metric.name.into(), metric.max_series);
            self.0.push(Family { name, max_series, series: SeriesMap::default() });
            self.0.len() - 1
        });
        self.0[index].series(tags)
    }

    pub fn series_count(&self) -> usize {
        self.0.iter().map(|family| family.series.len()).sum()
    }

    pub fn merge(&mut self, other: Self) {
        for theirs in other.0 {
            match self.position(&theirs.name).map(|index| &mut self.0[index]) {
                Some(ours) => {
                    theirs.series.into_iter().for_each(|(tags, value)| ours.series(&tags).absorb(value))
                }
                None => self.0.push(theirs),
            }
        }
    }

    pub fn take(&mut self, metric: &Metric<V>) -> impl Iterator<Item = (Tags, V)> + use<V> {
        self.position(metric.name).map(|index| self.0.remove(index).series).into_iter().flatten()
    }

    /// Every series, with the name of its metric.
    pub fn into_all(self) -> impl Iterator<Item = (String, Tags, V)> {
        self.0.into_iter().flat_map(|Family { name, series, .. }| {
            series.into_iter().map(move |(tags, value)| (name.to_string(), tags, value))
        })
    }
}
