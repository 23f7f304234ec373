//! Any CSL file is placed on a pool, or refused with its place.
#![no_main]

use sng_plan::{Application, Host, Options, Origin, Plan, Pool, Slots};

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    let application = match Application::parse("app.csl", contents) {
        Ok(application) => application,
        Err(error) => {
            let place = format!("app.csl:{}:{}: error: ", error.line, error.column);
            return assert!(error.to_string().starts_with(&place));
        }
    };
    let lines = ["a", "b", "b"].map(|name| (Host::named(name), Slots::Count(1)));
    let cluster = Pool::new(Origin::HostsFile, Host::named("c"), lines, |_| false);
    for pool in [Pool::local("c", 2), cluster] {
        let Ok(plan) = Plan::new(&application, &pool, &Options::default()) else { continue };
        let mut names: Vec<_> = plan.processes.iter().map(|process| &process.name).collect();
        names.sort();
        assert!(names.is_sorted_by(|a, b| a < b), "two processes have one name");
        assert!(plan.used_hosts().iter().all(|&host| host < plan.hosts.len()));
        let mut bindings = plan.processes.iter().flat_map(|process| &process.module.bindings);
        assert!(bindings.all(|binding| binding.object < plan.objects.len()));
    }
});
