//! An output replaces an empty file or an earlier output of its own kind, and nothing else.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use crate::released;
use crate::samples::{FORMS, SAMPLES};
use crate::support::{Exit, Folder, Plimsoll, Server};

const LOG: &str = "::1 - - [01/Mar/2026:10:00:00 +0000] \"GET /a HTTP/1.1\" 200 5\n";

fn plimsoll(folder: &Folder, line: &str) -> Exit {
    let command = Plimsoll::new().after_shell(&format!("cd {}", folder.root())).flags(line);
    command.env("HOME", folder.root()).env("XDG_STATE_HOME", folder.root()).exit()
}

#[test]
fn each_export_replaces_its_own_kind_and_no_other() {
    let folder = Folder::new();
    let report = |form: &str, old: &str| {
        folder.write("old", old);
        let exit = plimsoll(&folder, &format!("report {} -q --{form} old", released::path("run")));
        assert!(exit.code == Some(0) || folder.read("old") == old);
        exit.code
    };
    for form in FORMS {
        for (name, sample) in &*SAMPLES {
            assert_eq!(report(form, &sample.files[form]), Some(0), "{form} of {name}");
        }
        assert_eq!(report(form, ""), Some(0));
        let others =
            SAMPLES["run"].files.iter().filter(|(other, _)| **other != form).map(|(_, file)| &file[..]);
        let similar = [
            "{\"format\": 1}",
            "<!DOCTYPE html><p>mine",
            "### Notes\n",
            "user,password\n",
            "<?xml?><a/>",
            LOG,
        ];
        for old in others.chain(similar) {
            assert_eq!(report(form, old), Some(2), "{form} over {old:.40}");
        }
    }
    assert_eq!(report("markdown", &format!("{}\nMy notes.\n", SAMPLES["run"].files["markdown"])), Some(2));
    for kind in released::KINDS {
        assert_eq!(report("json", &fs::read_to_string(released::path(kind)).unwrap()), Some(0), "{kind}");
    }
}

#[test]
fn a_forgotten_name_overwrites_no_file_and_sends_no_load() {
    let (folder, server) = (Folder::new(), Server::ok());
    let saved = fs::read_to_string(released::path("run")).unwrap();
    let files = [("a.log", LOG), ("b.log", LOG), ("a.json", &saved), ("b.json", &saved), ("c.json", &saved)];
    files.iter().for_each(|(name, text)| drop(folder.write(name, text)));
    folder.write("plimsoll-run.1", "mine");
    for line in [
        "traffic --json a.log b.log",
        "traffic --plan a.log b.log",
        "compare --markdown a.json b.json c.json",
        "compare --json a.json b.json c.json",
        "run URL --html a.log",
        "capacity URL --journal a.json",
        "sweep URL -c 1,2 --csv a.log",
        "watch --target URL --junit a.log -- true",
        "demo --hdr-log a.log",
        "ab -e a.log URL",
        "ab -g a.log URL",
        "wrk --json a.log URL",
        "siege -r 1 --log=a.log URL",
        "manual .",
    ] {
        plimsoll(&folder, &line.replace("URL", &server.url())).assert_refused(&["the file"]);
    }
    assert!(files.iter().all(|(name, text)| folder.read(name) == *text) && folder.names().len() == 6);
    assert_eq!((folder.read("plimsoll-run.1"), server.finish().connection_count()), ("mine".to_owned(), 0));
}

#[test]
fn a_comparison_of_saved_experiments_replaces_its_own_kind_and_no_experiment() {
    let (folder, saved) = (Folder::new(), fs::read_to_string(released::path("compare")).unwrap());
    ["a.json", "b.json", "c.json"].iter().for_each(|name| drop(folder.write(name, &saved)));
    plimsoll(&folder, "compare --json a.json b.json c.json").assert_refused(&["holds a measurement"]);
    assert_eq!(folder.read("a.json"), saved);
    for line in [
        "compare --json both.json b.json c.json",
        "compare --json one.json b.json",
        "compare b.json c.json --json a.json",
    ] {
        assert_eq!([line; 2].map(|line| plimsoll(&folder, line).code), [Some(0); 2], "{line}");
    }
}

#[test]
fn an_input_or_another_output_is_recognised_under_any_name() {
    let (folder, server) = (Folder::new(), Server::ok());
    let saved = folder.write("r.json", fs::read(released::path("run")).unwrap());
    symlink("r.json", folder.path("soft")).and_then(|()| fs::hard_link(&saved, folder.path("hard"))).unwrap();
    symlink(".", folder.path("here")).unwrap();
    folder.write("empty", "");
    for (line, words) in [
        ("report r.json --json soft", "inputs"),
        ("report soft --json hard", "inputs"),
        ("report r.json --json here/./r.json", "inputs"),
        ("run URL -b @r.json --json hard", "inputs"),
        ("run URL --access-log empty --json empty", "inputs"),
        ("sweep URL -c 1,2 -b @empty --journal empty", "inputs"),
        ("sweep URL -c 1,2 --journal j.json --json here/j.json", "goes there too"),
        ("ab -e new -g here/new URL", "goes there too"),
        ("siege -r 1 --log=new --json new URL", "goes there too"),
    ] {
        plimsoll(&folder, &line.replace("URL", &server.url())).assert_refused(&[words]);
    }
    let piped = Plimsoll::new().args(["report", "-", "--json", &saved]).stdin(File::open(&saved).unwrap());
    piped.exit().assert_refused(&["inputs"]);
    assert_eq!((folder.names().len(), server.finish().connection_count()), (5, 0));
}

#[test]
fn the_other_tools_files_and_the_manual_can_be_written_again() {
    let (folder, server) = (Folder::new(), Server::ok());
    for line in ["ab -e e -g g URL", "siege -c 1 -r 1 --log=log -m note URL", "manual man"] {
        for _ in 0..2 {
            assert_eq!(plimsoll(&folder, &line.replace("URL", &server.url())).code, Some(0));
        }
    }
    assert_eq!(folder.read("log").lines().count(), 5);
}

#[test]
fn devices_and_pipes_take_any_output() {
    let folder = Folder::new();
    let line =
        format!("report {} --json /dev/stdout --html /dev/null --csv /dev/null", released::path("run"));
    assert_eq!(plimsoll(&folder, &line).json()["kind"], "run");
    let (mut reader, writer) = std::io::pipe().unwrap();
    let running = Plimsoll::new()
        .args(["report", &released::path("run"), "--junit", "/dev/fd/1"])
        .stdout(writer)
        .start();
    assert!(std::io::read_to_string(&mut reader).unwrap().ends_with("</testsuites>\n"));
    assert_eq!(running.wait().code, Some(0));
}

#[test]
fn a_plan_is_replaced_until_it_has_been_edited() {
    let folder = Folder::new();
    let write = |log: &str| {
        folder.write("access.log", log);
        plimsoll(&folder, "traffic access.log --plan plan.yaml")
    };
    assert_eq!([write(LOG).code, write(&LOG.replace("/a", "/b")).code], [Some(0); 2]);
    let plan = folder.read("plan.yaml");
    let without_checksum = &plan[..plan.trim_end().rfind('\n').unwrap() + 1];
    for edited in
        [plan.replace("30s", "60s"), format!("{plan}timeout: 1s\n"), without_checksum.replace("30s", "60s")]
    {
        folder.write("plan.yaml", &edited);
        write(LOG).assert_refused(&["plan.yaml", "edited"]);
        assert_eq!(folder.read("plan.yaml"), edited);
    }
    folder.write("plan.yaml", without_checksum);
    assert_eq!(write(&LOG.replace("/a", "/b")).code, Some(0), "nothing is lost when the plan is the same");
}
