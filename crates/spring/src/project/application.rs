//! Inspects one application: its configuration, its beans, its methods' executors, and the findings.

use std::collections::HashSet;

use anyhow::Result;

use super::{Application, AsyncMethod, Repository, RunsOn};
use crate::calls::Calls;
use crate::config::{self, ClassPath, Diagnostics, Environment, Origin, UnreadSource};
use crate::connections::Connections;
use crate::context::{Context, Root};
use crate::dispatch::{self, Deployed, Dispatch, Obstacle, Returns, Route, Routed};
use crate::executor::Kind;
use crate::findings::{self, CodeFacts, Facts};
use crate::request_threads::RequestThreads;
use crate::versions::Versions;
use crate::{executor, input};

impl<'a> Repository<'a> {
    pub(super) fn inspect(&mut self, root: &Root<'a>) -> Result<Application> {
        let module = &self.program.modules.all[root.module];
        let versions = Versions::of(module, root.class.is_some(), self.options.boot);
        let class_path = self.class_path(root, versions.has_boot);
        let mut configuration = self.configuration(&class_path, root)?;
        let modules = self.program.modules;
        let mut on_class_path = modules.class_path(root.module).into_iter();
        if let Some((script, line)) =
            on_class_path.find_map(|module| modules.all[module].adds_resources.as_ref())
        {
            let origin = Origin::File {
                name: script.as_str().into(),
                line: *line,
            };
            configuration
                .0
                .cannot_read("the resources that the Gradle build adds", &origin);
        }
        let mut context = Context::new(
            self.program,
            root,
            versions,
            configuration,
            &class_path,
            &self.candidates,
        );
        let release = context.versions.release();
        context
            .diagnostics
            .keep_problems_of_boot(release.major, release.minor);

        let binding = executor::bind(&context.environment);
        let dispatch = dispatch::dispatch(
            &context,
            &self.async_classes,
            &binding.settings,
            self.options.cpus,
        );
        let used = dispatch
            .methods
            .iter()
            .filter_map(|routed| dispatch.executor_of(routed));
        let used = HashSet::<*const Deployed>::from_iter(used.map(std::ptr::from_ref));
        let mut executors = Vec::from_iter(
            dispatch
                .executors
                .iter()
                .map(|deployed| (deployed, used.contains(&std::ptr::from_ref(deployed)))),
        );
        executors.sort_by_key(|(_, is_used)| !is_used);
        // Nothing can be said about a library's own executor, so it is listed only if a method runs on it.
        executors.retain(|(Deployed { executor, .. }, is_used)| {
            *is_used
                || executor.origin != Origin::Default
                || !matches!(executor.kind, Kind::Unknown(_))
        });
        let listed = executors
            .iter()
            .map(|(deployed, _)| deployed.executor.clone())
            .collect();
        // Before Boot 3.5, nothing makes its pool until a task needs it.
        executors.retain(|(deployed, is_used)| {
            *is_used
                || deployed.executor.origin != Origin::Default
                || context.versions.prefers_boot_executor()
        });

        let connections = Connections::of(&context);
        let mut findings = findings::in_code(&CodeFacts {
            context: &context,
            dispatch: &dispatch,
            calls: &Calls::find(&context, &dispatch),
            connections: &connections,
            settings: &binding.settings,
        });
        findings.extend(findings::find_all(&Facts {
            environment: &context.environment,
            diagnostics: &context.diagnostics,
            binding: &binding,
            executors,
        }));
        self.notes.extend(context.diagnostics.notes.iter().cloned());
        if !dispatch.methods.is_empty() {
            self.notes
                .extend(context.environment.unread_source().map(UnreadSource::note));
        }
        self.mentioned_profiles.extend(
            context
                .environment
                .mentioned_profiles()
                .iter()
                .chain(&context.profiles_in_xml)
                .cloned(),
        );
        Ok(Application {
            name: root.name.clone(),
            rules: context.versions.description.clone(),
            profiles: context.environment.active_profiles().to_vec(),
            executors: listed,
            connections,
            methods: dispatch
                .methods
                .iter()
                .map(|routed| method(&dispatch, routed))
                .collect(),
            findings,
            request_threads: RequestThreads::of(
                &context,
                binding.settings.virtual_threads.value && context.versions.has_virtual_threads(),
            ),
            settings: binding.settings,
        })
    }

    fn class_path(&self, root: &Root<'a>, has_boot: bool) -> ClassPath<'a> {
        let (base, modules) = (&self.program.sources.root, self.program.modules);
        let resource_dirs = modules
            .class_path(root.module)
            .into_iter()
            .flat_map(|module| &modules.all[module].resource_dirs);
        let roots = Vec::from_iter(resource_dirs.map(|dir| base.join(dir)));
        let module = &modules.all[root.module];
        ClassPath {
            base,
            roots,
            working_dir: has_boot.then(|| base.join(&module.dir)),
            build_properties: module.properties.clone(),
        }
    }

    /// A broken file does not stop the report, but no configured value is known then.
    fn configuration(
        &mut self,
        class_path: &ClassPath<'_>,
        root: &Root<'a>,
    ) -> Result<(Environment, Diagnostics)> {
        let load = |class_path: &ClassPath<'_>| {
            let mut diagnostics = Diagnostics::default();
            let loaded = config::load_class_path(
                class_path,
                &self.options.profiles,
                self.options.variables.clone(),
                &mut diagnostics,
            );
            loaded.map(|environment| (environment, diagnostics))
        };
        load(class_path).or_else(|error| {
            let (mut environment, mut diagnostics) = load(&ClassPath {
                roots: Vec::new(),
                working_dir: None,
                build_properties: Default::default(),
                ..*class_path
            })?;
            environment.cannot_read("a configuration file with an error", &Origin::Default);
            // Gradle's `expand` rewrites the file before Boot reads it, so the error may be ours.
            let dir = class_path
                .base
                .join(&self.program.modules.all[root.module].dir);
            let expands = |name: &&str| {
                input::read(&dir.join(name), 4).is_ok_and(|build| build.text.contains("expand("))
            };
            match ["build.gradle", "build.gradle.kts"].iter().any(expands) {
                true => diagnostics.notes.push(format!("{error:#}")),
                false => diagnostics
                    .problems
                    .push(config::Problem::new(&Origin::Default, format!("{error:#}"))),
            }
            Ok((environment, diagnostics))
        })
    }
}

fn method<'a>(dispatch: &Dispatch<'a>, routed: &Routed<'a>) -> AsyncMethod {
    let nothing = |why: &str| RunsOn::Nothing(why.into());
    let runs_on = match (&routed.route, dispatch.executor_of(routed)) {
        (_, Some(deployed)) => RunsOn::Executor(deployed.executor.name.clone()),
        (Route::NotEnabled, _) => nothing("no @EnableAsync is in force"),
        (Route::NotABean, _) => nothing("no bean of the application has it"),
        (Route::Unproxied(Obstacle::FinalClass), _) => nothing("its class cannot be proxied"),
        (Route::Unproxied(_), _) => nothing("the proxy cannot reach it"),
        (Route::NoSuchExecutor(_), _) => nothing("its qualifier names no executor"),
        (Route::MultipleConfigurers, _) => nothing("there is more than one AsyncConfigurer"),
        _ if routed.returns == Returns::Illegal => nothing("its return type makes the call throw"),
        (Route::Unknown(why), _) => RunsOn::Unknown(why.clone()),
        (Route::Executor(_), _) => nothing("its pool is never initialized"),
    };
    AsyncMethod {
        class: routed.method.class.shown_name().into(),
        name: routed.method.name.clone(),
        origin: routed.method.origin(),
        runs_on,
    }
}
