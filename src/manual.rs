//! The README and the manual's pages, so that their Rust blocks run as doctests.

macro_rules! pages {
    ($($name:ident = $path:literal,)+) => {$(
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )+};
}

pages! {
    readme = "README.md",
    batches = "docs/batches.md",
    calendars = "docs/calendars.md",
    brokers = "docs/brokers.md",
    coming_from_spring_and_quartz = "docs/coming-from-spring-and-quartz.md",
    cron = "docs/cron.md",
    failures = "docs/failures.md",
    flow_control = "docs/flow-control.md",
    http = "docs/http.md",
    keys = "docs/keys.md",
    moving_in = "docs/moving-in.md",
    operations = "docs/operations.md",
    other_drivers = "docs/other-drivers.md",
    schedules = "docs/schedules.md",
    stores = "docs/stores.md",
    tasks = "docs/tasks.md",
    tenants = "docs/tenants.md",
    testing = "docs/testing.md",
    upgrading = "docs/upgrading.md",
    workflows = "docs/workflows.md",
    writing_a_store = "docs/writing-a-store.md",
}
