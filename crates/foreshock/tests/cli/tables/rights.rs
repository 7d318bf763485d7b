//! Who may read a sample.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::common::{Scratch, foreshock};

fn chmod(path: &str, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn mode(path: &str) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn sample(scratch: &Scratch, output: &str) {
    foreshock(&["sample", &scratch.path("lake/users"), "--rows=1", "-o", &scratch.path(output)]).exits(0);
}

#[test]
fn a_sample_has_no_wider_rights_than_its_table() {
    let scratch = Scratch::new();
    let usual = mode(&scratch.write("lake/users/0.csv", "id,name\n1,a\n2,b\n"));
    let open = [("", 0o755), ("lake", 0o755), ("lake/users", 0o755), ("lake/users/0.csv", 0o644)];
    for (index, closed) in [("lake", 0o750), ("lake/users", 0o700), ("lake/users/0.csv", 0o604)].iter().enumerate() {
        open.iter().chain([closed]).for_each(|(name, mode)| chmod(&scratch.path(name), *mode));
        sample(&scratch, &index.to_string());
        for name in ["users", "users/part-00000.csv"] {
            assert_eq!(mode(&scratch.path(&format!("{index}/{name}"))) & 0o77, 0, "{closed:?}");
        }
    }
    open.iter().for_each(|(name, mode)| chmod(&scratch.path(name), *mode));
    sample(&scratch, "open");
    let is_reachable = Path::new(&scratch.path("")).ancestors().all(|up| mode(up.to_str().unwrap()) & 0o11 == 0o11);
    assert_eq!(mode(&scratch.path("open/users/part-00000.csv")), if is_reachable { usual } else { usual & 0o700 });
}

#[test]
fn the_rows_of_a_killed_run_are_removed_and_those_of_a_running_one_stay() {
    let scratch = Scratch::new();
    scratch.write("lake/users/0.csv", "id,name\n1,a\n2,b\n");
    let [beside, inside, running] = [("", "a"), ("out/", "b"), ("", "c")].map(|(folder, name)| {
        let staging = format!("{folder}.foreshock-unfinished-sample-{name}");
        (
            scratch.write(&format!("{staging}/users/0.csv"), "1,a\n"),
            scratch.write(&format!("{staging}/.foreshock-lock"), ""),
        )
    });
    let lock = File::open(&running.1).unwrap();
    lock.lock().unwrap();
    sample(&scratch, "out");
    assert_eq!([beside, inside, running].map(|(rows, _)| Path::new(&rows).exists()), [false, false, true]);
    assert_eq!(fs::read_dir(scratch.path("out")).unwrap().count(), 1);
}
