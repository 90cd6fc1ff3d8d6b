//! The CPU's frequency and temperature, where the kernel has them. Most virtual machines have neither.

use std::io;

use crate::machine::Machine;

/// Enough cores to represent the rest. Reading a core's frequency may wake it.
const MAX_SENSORS: usize = 8;
const CPU_THERMOMETERS: [&str; 4] = ["coretemp", "k10temp", "zenpower", "cpu_thermal"];

#[derive(Debug, Clone, Default)]
pub struct Sensors {
    frequencies: Vec<String>,
    thermometers: Vec<String>,
    throttles: Vec<String>,
    pub max_frequency_mhz: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SensorValues {
    pub frequency_mhz: Option<f64>,
    pub temperature_celsius: Option<f64>,
    pub throttles: Option<u64>,
}

impl Sensors {
    /// Finds the sensors under `sys`, where sysfs is mounted.
    pub fn find(machine: &Machine, sys: &str) -> io::Result<Self> {
        let folders = ["devices/system/cpu/cpufreq", "class/thermal", "class/hwmon"]
            .map(|path| format!("{sys}/{path}"));
        let listed = machine.fs().list_all(&folders, 256)?;
        let inside = |at: usize, prefix: &str| -> Vec<String> {
            let names = listed[at].iter().flatten().filter(|name| name.starts_with(prefix));
            names.map(|name| format!("{}/{name}", folders[at])).collect()
        };
        let files = |folders: &[String], name: &str| -> Vec<String> {
            folders.iter().map(|folder| format!("{folder}/{name}")).collect()
        };

        let monitors = inside(2, "hwmon");
        let named = monitors.iter().zip(machine.fs().read_all(&files(&monitors, "name"))?);
        let of_cpu = named
            .filter(|(_, name)| name.as_ref().is_some_and(|name| CPU_THERMOMETERS.contains(&name.trim())));
        let mut thermometers: Vec<String> =
            of_cpu.map(|(folder, _)| format!("{folder}/temp1_input")).collect();
        if thermometers.is_empty() {
            thermometers = files(&inside(1, "thermal_zone"), "temp");
        }
        thermometers.truncate(MAX_SENSORS);

        let policies: Vec<String> = inside(0, "policy").into_iter().take(MAX_SENSORS).collect();
        let highest = machine.fs().read_all(&files(&policies, "cpuinfo_max_freq"))?;
        let counts = ["core", "package"]
            .map(|part| format!("{sys}/devices/system/cpu/cpu0/thermal_throttle/{part}_throttle_count"));
        Ok(Self {
            frequencies: files(&policies, "scaling_cur_freq"),
            throttles: if policies.is_empty() { Vec::new() } else { counts.to_vec() },
            thermometers,
            max_frequency_mhz: values(&highest).reduce(f64::max).map(|khz| khz / 1e3),
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.frequencies.iter().chain(&self.thermometers).chain(&self.throttles).cloned()
    }

    /// Parses the texts of `paths`.
    pub fn parse(&self, texts: &[Option<String>]) -> SensorValues {
        let (frequencies, rest) = texts.split_at(self.frequencies.len());
        let (thermometers, throttles) = rest.split_at(self.thermometers.len());
        let cores = values(frequencies).count() as f64;
        // A sensor that is not connected reads as zero, or as an impossible value.
        let temperatures =
            values(thermometers).map(|milli| milli / 1e3).filter(|celsius| (1.0..150.0).contains(celsius));
        SensorValues {
            frequency_mhz: values(frequencies)
                .reduce(|sum, khz| sum + khz)
                .map(|khz| (khz / cores / 1e3).round()),
            temperature_celsius: temperatures.reduce(f64::max),
            throttles: values(throttles).map(|count| count as u64).reduce(u64::saturating_add),
        }
    }
}

fn values(texts: &[Option<String>]) -> impl Iterator<Item = f64> {
    texts.iter().flatten().filter_map(|text| text.trim().parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &str)]) -> (Option<f64>, SensorValues) {
        let sys = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = sys.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let machine = Machine::local();
        let sensors = Sensors::find(&machine, sys.path().to_str().unwrap()).unwrap();
        (
            sensors.max_frequency_mhz,
            sensors.parse(&machine.fs().read_all(&sensors.paths().collect::<Vec<_>>()).unwrap()),
        )
    }

    #[test]
    fn the_cpus_own_thermometer_is_preferred() {
        let found = read(&[
            ("devices/system/cpu/cpufreq/policy0/scaling_cur_freq", "2000000\n"),
            ("devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq", "3600000\n"),
            ("devices/system/cpu/cpufreq/policy1/scaling_cur_freq", "3000000\n"),
            ("devices/system/cpu/cpu0/thermal_throttle/core_throttle_count", "4\n"),
            ("class/hwmon/hwmon0/name", "nvme\n"),
            ("class/hwmon/hwmon0/temp1_input", "90000\n"),
            ("class/hwmon/hwmon1/name", "k10temp\n"),
            ("class/hwmon/hwmon1/temp1_input", "61500\n"),
            ("class/thermal/thermal_zone0/temp", "80000\n"),
        ]);
        let expected =
            SensorValues { frequency_mhz: Some(2500.0), temperature_celsius: Some(61.5), throttles: Some(4) };
        assert_eq!(found, (Some(3600.0), expected));
    }

    #[test]
    fn missing_and_implausible_sensors_give_nothing() {
        assert_eq!(
            read(&[("class/thermal/thermal_zone0/temp", "-273000\n")]),
            (None, SensorValues::default())
        );
        assert_eq!(
            read(&[("class/thermal/thermal_zone0/temp", "48000\n")]).1.temperature_celsius,
            Some(48.0)
        );
    }
}
