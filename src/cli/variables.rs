//! Each flag's variable, and what is wrong with those that the environment and the service have.

use clap::{Arg, Command};

use crate::model::Text;
use crate::os::{ServiceSettings, Variable};

pub fn variable_name(flag: &str) -> String {
    let name = flag.replace(['.', '-'], "_").to_uppercase();
    format!("OPENCL_EXPORTER_{name}")
}

/// An empty variable counts as unset, as a defaults file or a chart often leaves it.
pub fn with_variable(flag: Arg) -> Arg {
    match flag.get_long().map(variable_name) {
        Some(name) if std::env::var_os(&name).is_none_or(|value| !value.is_empty()) => {
            flag.env(name).hide_env_values(true)
        }
        _ => flag,
    }
}

fn flag_of<'a>(program: &'a Command, name: &str) -> Option<&'a Arg> {
    let has_it = |flag: &&Arg| flag.get_long().is_some_and(|it| variable_name(it) == name);
    program.get_arguments().find(has_it)
}

/// What would otherwise leave a default in force without a word.
pub fn without_effect(program: &Command, service: &ServiceSettings) -> Vec<Text> {
    let is_misspelt = |name: &str| {
        name.to_uppercase().starts_with("OPENCL_EXP") && flag_of(program, name).is_none()
    };
    // Kubernetes sets these for a service of the program's name.
    let foreign = ["SERVICE_", "PORT"].map(variable_name);
    let is_foreign = |name: &str| foreign.iter().any(|start| name.starts_with(start));
    let own = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    let own = own
        .filter(|name| !service.variables.contains_key(name) && !is_foreign(name))
        .map(|name| (name, "the environment"));
    let stored = (service.variables.iter()).map(|(name, it)| (name.clone(), &*it.origin));
    let misspelt = stored.chain(own).filter(|(name, _)| is_misspelt(name));
    let misspelt = misspelt.map(|(name, origin)| {
        format!("{name} in {origin} has no effect: no flag has this variable; --help lists them")
    });
    let ignored = service.ignored.iter().cloned();
    ignored.chain(misspelt).map(Text::from).collect()
}

/// The service's variables that their flags refuse.
pub fn refused<'a>(program: &Command, service: &'a ServiceSettings) -> Vec<(&'a str, Text)> {
    let refusal = |(name, Variable { value, origin }): (&'a String, &Variable)| {
        let flag = flag_of(program, name).filter(|_| !value.is_empty())?;
        let alone = (Arg::new("value").long("value"))
            .value_parser(flag.get_value_parser().clone())
            .value_delimiter(flag.get_value_delimiter())
            .ignore_case(flag.is_ignore_case_set());
        let parser = Command::new("check").no_binary_name(true).arg(alone);
        let error = parser
            .try_get_matches_from([format!("--value={value}")])
            .err()?;
        let cause =
            std::error::Error::source(&error).map_or(error.kind().to_string(), ToString::to_string);
        let text = format!("{name} in {origin} has the bad value `{value}`: {cause}");
        Some((&**name, text.into()))
    };
    service.variables.iter().filter_map(refusal).collect()
}
