//! Means and confidence intervals of a few samples.

use statrs::distribution::{ContinuousCDF, StudentsT};

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(values[(values.len() - 1) / 2].midpoint(*upper))
}

/// The item with the middle key; of two, the lower.
pub fn middle<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> f64) -> Option<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_by(|a, b| key(a).total_cmp(&key(b)));
    let index = items.len().checked_sub(1)? / 2;
    Some(items.swap_remove(index))
}

/// The half-width of a 95% confidence interval, in standard errors (Student's t).
pub fn t_95(degrees_of_freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, degrees_of_freedom).expect("there is a degree of freedom").inverse_cdf(0.975)
}

#[derive(Debug, Clone, Copy)]
pub struct Summary {
    pub count: f64,
    pub mean: f64,
    /// None for a single sample.
    pub variance: Option<f64>,
}

impl Summary {
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Option<Self> {
        let samples: Vec<f64> = samples.into_iter().collect();
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        (count > 0.0).then(|| Self { count, mean, variance: (count > 1.0).then(|| squares / (count - 1.0)) })
    }

    /// Half the width of the mean's 95% interval.
    pub fn margin(&self) -> Option<f64> {
        self.variance.map(|variance| t_95(self.count - 1.0) * (variance / self.count).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_tables() {
        for (degrees, expected) in [(1.0, 12.706), (5.0, 2.571), (30.0, 2.042), (9_999.0, 1.960)] {
            assert!((t_95(degrees) - expected).abs() < 1e-3, "{degrees}");
        }
        assert!((Summary::of([1.0, 2.0, 3.0]).unwrap().margin().unwrap() - 2.484).abs() < 1e-3);
    }

    #[test]
    fn too_few_samples_give_no_statistic() {
        assert_eq!([median([]), median([3.0]), median([4.0, 1.0])], [None, Some(3.0), Some(2.5)]);
        assert!(Summary::of([]).is_none() && Summary::of([1.0]).unwrap().margin().is_none());
    }
}
