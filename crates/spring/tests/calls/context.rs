use crate::{check, check_java};

#[test]
fn the_request_and_the_user_do_not_reach_a_task() {
    let findings = check_java(
        "class Users {
            static String name() { return SecurityContextHolder.getContext().getAuthentication().getName(); }
            static String nameOr(String given) { if (given != null) return given; return name(); }
            static void actAs(Authentication user) { SecurityContextHolder.getContext().setAuthentication(user); }
        }
        @Service class Audit {
            @Autowired private HttpServletRequest current;
            @Async public void helper() { Users.name(); } // => context-lost
            @Async public void takes(HttpServletRequest request) {} // => context-lost
            @Async public void uploads(List<MultipartFile> files) {} // => context-lost
            @Async public void holder() { RequestContextHolder.currentRequestAttributes(); } // => context-lost
            @Async public void injected() { current.getHeader(null); } // => context-lost
            @Async public void unsure() { Users.nameOr(\"system\"); }
            @Async public void sets(Authentication user) { Users.actAs(user); Users.name(); }
            @Async public Future<String> awaited(MultipartFile file) { return null; }
        }
        @RestController class Uploads { @Autowired Audit audit; String post() { return audit.awaited(null).get(); } }",
    );
    assert!(
        findings[0]
            .message
            .contains("security context through Users.name"),
        "{}",
        findings[0].message
    );
}

#[test]
fn a_decorator_carries_the_user_but_keeps_no_request_alive() {
    check_java(
        "@Configuration class Pools {
            @Bean Executor taskExecutor() {
                var executor = new ThreadPoolTaskExecutor();
                executor.setTaskDecorator(DelegatingSecurityContextRunnable::new);
                return executor;
            }
        }
        @Service class Audit {
            @Async public void reads() { SecurityContextHolder.getContext(); }
            @Async public void takes(HttpServletRequest request) {} // => context-lost
        }",
    );
}

#[test]
fn an_inherited_context_helps_a_new_thread_and_no_pool() {
    check(&[(
        "Code.java",
        "@Configuration class Pools {
            Pools() { SecurityContextHolder.setStrategyName(SecurityContextHolder.MODE_INHERITABLETHREADLOCAL); }
            @Bean Executor pooled() { return Executors.newFixedThreadPool(2); }
            @Bean Executor fresh() { return new SimpleAsyncTaskExecutor(); }
        }
        @Service class Audit {
            @Async(\"pooled\") public void stale() { SecurityContextHolder.getContext(); } // => context-lost
            @Async(\"fresh\") public void right() { SecurityContextHolder.getContext(); }
        }",
    )]);
}
