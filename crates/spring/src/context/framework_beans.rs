//! The executors that Boot and other libraries add, and those that cannot be seen.

use super::{Candidates, Context, Enabler};
use crate::bean::{Bean, Maker, Presence};
use crate::config::Origin;
use crate::program::Type;
use crate::settled::Unknown;

impl<'a> Context<'a> {
    fn define(
        &mut self,
        name: &str,
        declared: &str,
        maker: Maker<'a>,
        presence: Presence<'a>,
    ) -> &mut Bean<'a> {
        let bean = Bean::new(name, Type::library(declared), maker, Origin::Default);
        self.beans.push_mut(Bean { presence, ..bean })
    }

    /// The presence of one of Boot's beans that backs off for any earlier bean that `blocks`.
    fn unless_any(&self, blocks: impl Fn(&Bean<'a>) -> bool) -> Option<Presence<'a>> {
        let unless =
            Vec::from_iter((0..self.beans.len()).filter(|index| blocks(&self.beans[*index])));
        let is_blocked = unless
            .iter()
            .any(|index| self.beans[*index].presence.is_certain());
        (!is_blocked).then(|| Presence {
            unless,
            ..Presence::default()
        })
    }

    pub(super) fn define_boot_executor(&mut self) {
        if !self.versions.has_boot_executors()
            || self.excluded.contains("TaskExecutionAutoConfiguration")
        {
            return;
        }
        let mode = self.expand("${spring.task.execution.mode:auto}");
        let is_forced = self.versions.prefers_boot_executor()
            && mode.is_ok_and(|mode| mode.trim().eq_ignore_ascii_case("force"));
        let blocks = |bean: &Bean<'a>| {
            !is_forced
                && bean.is_default_candidate
                && self.program.extends(&bean.declared, "Executor")
        };
        if let Some(presence) = self.unless_any(blocks) {
            let alias = self
                .versions
                .has_executor_alias()
                .then(|| "taskExecutor".to_owned());
            let bean = self.define(
                "applicationTaskExecutor",
                "ThreadPoolTaskExecutor",
                Maker::BootExecutor,
                presence,
            );
            bean.names.extend(alias);
        }
    }

    pub(super) fn define_boot_scheduler(&mut self) {
        let is_in_time = |presence: &Presence<'a>| {
            presence
                .auto_configuration
                .is_none_or(|class| self.comes_before(class, "TaskSchedulingAutoConfiguration"))
        };
        let scheduling = self
            .schedulings
            .iter()
            .filter(|presence| is_in_time(presence))
            .min_by_key(|presence| presence.doubts.len());
        let is_boot_2 = self.versions.reads_spring_factories();
        let blocks = |bean: &Bean<'a>| {
            let is = |name| self.program.extends(&bean.declared, name);
            is_in_time(&bean.presence)
                && (is("TaskScheduler")
                    || is("ScheduledExecutorService")
                    || is("SchedulingConfigurer")
                        && self.versions.scheduling_configurer_removes_scheduler())
        };
        if self.versions.has_boot_executors()
            && !self.excluded.contains("TaskSchedulingAutoConfiguration")
            && let Some(scheduling) = scheduling
            && let Some(mut presence) = self.unless_any(blocks)
        {
            presence.doubts.clone_from(&scheduling.doubts);
            if is_boot_2 && self.uses_library("spring-session-") {
                presence.doubts.push(Unknown::because(
                    "Spring Session may remove Boot's scheduler",
                ));
            }
            self.define(
                "taskScheduler",
                "ThreadPoolTaskScheduler",
                Maker::BootScheduler,
                presence,
            );
        }
        let has_integration = [
            "spring-integration-",
            "starter-integration",
            "spring-cloud-stream",
            "starter-stream-",
            "starter-bus-",
        ]
        .iter()
        .any(|part| self.uses_library(part));
        if has_integration
            && let Some(presence) = self.unless_any(|bean| bean.is_named("taskScheduler"))
        {
            self.define(
                "taskScheduler",
                "ThreadPoolTaskScheduler",
                Maker::Library("Spring Integration"),
                presence,
            );
        }
    }

    /// What an `@Enable…` annotation of Spring's adds.
    pub(super) fn define_beans_of_annotation(&mut self, annotation: &str, presence: &Presence<'a>) {
        let maker = Maker::Library("Spring's WebSocket support");
        match annotation {
            "EnableWebSocketMessageBroker" => {
                for name in [
                    "clientInboundChannelExecutor",
                    "clientOutboundChannelExecutor",
                    "brokerChannelExecutor",
                ] {
                    self.define(name, "TaskExecutor", maker, presence.clone());
                }
                self.define(
                    "messageBrokerTaskScheduler",
                    "ThreadPoolTaskScheduler",
                    maker,
                    presence.clone(),
                );
            }
            // It is declared as a scheduler, and is null unless a handler uses SockJS.
            "EnableWebSocket" if !self.versions.is_framework_6_or_later() => {
                let uses_sock_js = self
                    .program
                    .sources
                    .mentioning("WebSocketConfigurer")
                    .any(|file| self.contains(file) && file.text.contains("withSockJS"));
                self.define(
                    "defaultSockJsTaskScheduler",
                    "TaskScheduler",
                    maker,
                    presence.clone(),
                )
                .is_lazy = !uses_sock_js;
            }
            _ => {}
        }
    }

    /// What a library adds by being on the class path. Its version and settings are not read, so each is in doubt.
    pub(super) fn define_library_beans(&mut self) {
        let known = [
            (
                "camunda-bpm-spring-boot-starter",
                "Camunda",
                "camundaTaskExecutor",
                "TaskExecutor",
            ),
            (
                "activiti-spring-boot-starter",
                "Activiti",
                "taskExecutor",
                "TaskExecutor",
            ),
            (
                "spring-cloud-starter-consul",
                "Spring Cloud Consul",
                "catalogWatchTaskScheduler",
                "TaskScheduler",
            ),
        ];
        for (artifact, library, name, declared) in known {
            let gives_way = |bean: &Bean<'a>| {
                name == "taskExecutor"
                    && (bean.is_named(name) || self.program.extends(&bean.declared, declared))
            };
            if self.uses_library(artifact)
                && let Some(presence) = self.unless_any(gives_way)
            {
                let why = Unknown::because(format!("{library} may add a bean named {name}"));
                self.define(
                    name,
                    declared,
                    Maker::Library(library),
                    presence.doubting(why),
                );
            }
        }
        let enables_async = [
            "spring-modulith-events",
            "modulith-starter-j",
            "modulith-starter-mongodb",
            "modulith-starter-neo4j",
        ];
        if self.enablers.is_empty() && enables_async.iter().any(|part| self.uses_library(part)) {
            self.enablers.push(Enabler::default());
        }
    }

    pub(super) fn find_blind_spots(&mut self, candidates: &Candidates<'a>) {
        if let Some(file) = candidates.unparsed.iter().find(|file| self.contains(file)) {
            self.cannot_see(Unknown::because(format!(
                "{} does not parse, and may change it",
                file.path
            )));
        }
        if let Some(file) = candidates
            .unfollowed
            .iter()
            .find(|file| self.contains(file))
        {
            self.cannot_see(Unknown::because(format!(
                "{} defines beans with a property or with Kotlin's DSL, which is not followed",
                file.path
            )));
        }
        let library = ["dynamic-tp", "hippo4j"]
            .into_iter()
            .find(|library| self.uses_library(library));
        let registries = [
            "BeanDefinitionRegistry",
            "DefaultListableBeanFactory",
            "ConfigurableListableBeanFactory",
            "GenericApplicationContext",
            "BeanRegistrar",
        ];
        let mut files = registries
            .iter()
            .flat_map(|word| self.program.sources.mentioning(word));
        let registrar = files.find(|file| {
            self.contains(file)
                && file.text.contains(".register")
                && (file.text.contains("TaskExecutor") || file.text.contains("ThreadPoolExecutor"))
        });
        let cause = library.or(registrar.map(|file| file.path.as_str()));
        let why = cause
            .map(|cause| Unknown::because(format!("{cause} may register executors at run time")));
        self.hidden_executors = self.hidden_executors.take().or(why);
    }
}
