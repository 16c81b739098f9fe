use super::parse;
use crate::source::xml_facts::XmlItem;
use crate::source::{XmlBean, XmlElement, mutation, show};

fn document(content: &str) -> String {
    format!(
        r#"<beans xmlns="{0}beans" xmlns:t="{0}task" xmlns:x="{0}context" xmlns:p="{0}p" xmlns:c="{0}c">{content}</beans>"#,
        super::SCHEMAS
    )
}

fn items(content: &str) -> Vec<XmlItem> {
    parse(&document(content)).unwrap().unwrap()
}

fn beans(content: &str) -> Vec<XmlBean> {
    let beans = items(content)
        .into_iter()
        .filter_map(|it| match it.element {
            XmlElement::Bean(bean) => Some(bean),
            _ => None,
        });
    beans.collect()
}

fn values(content: &str) -> Vec<String> {
    beans(content)
        .iter()
        .map(|it| show::expr(&it.value))
        .collect()
}

fn elements(content: &str) -> Vec<String> {
    items(content)
        .iter()
        .map(|it| format!("{:?}", it.element))
        .collect()
}

const POOL: &str = r#"
    <bean id="pool" name="a, b;c" class="my.Pool" primary="true" p:max-size="9" p:name-ref="n">
        <qualifier value="mail"/>
        <property name="core" value="${core:2}"/>
        <property name="queue"><description>Short.</description><value>1<!-- ten -->0</value></property>
        <property name="policy"><bean class="my.Pool$Abort"/></property>
        <property name="extras"><list><ref bean="r"/><null/></list></property>
        <property name="a.b" value="1"/>
    </bean>"#;

#[test]
fn a_bean_is_the_code_that_makes_it() {
    let bean = beans(POOL).remove(0);
    assert_eq!(bean.names, ["pool", "a", "b", "c"]);
    assert_eq!(bean.qualifiers, ["mail"]);
    assert_eq!(bean.class.as_deref(), Some("my.Pool"));
    assert_eq!((bean.is_primary, bean.is_lazy), (true, false));
    assert_eq!(
        show::expr(&bean.value),
        "new my.Pool() with {setCore('${core:2}'); setQueue('10'); setPolicy(new my.Pool.Abort() with {}); \
         setExtras([&r, null]); ?('1'); setMaxSize('9'); setName(&n)}"
    );
}

#[test]
fn constructor_arguments_stand_at_their_index() {
    let values = values(
        r#"<bean class="A" c:_2-ref="c"><constructor-arg index="1" value="b"/><constructor-arg value="a"/></bean>
           <bean class="A" c:core-size="1"><constructor-arg name="max" value="2"/></bean>
           <bean class="A"><constructor-arg index="4000000000" value="a"/></bean>"#,
    );
    let expected = [
        "new A('a', 'b', &c)",
        "new A(max='2', coreSize='1')",
        "new A(?())",
    ];
    assert_eq!(values, expected.map(|it| format!("{it} with {{}}")));
}

#[test]
fn a_factory_method_makes_a_bean_of_no_known_class() {
    let content = r#"<bean class="a.Pools" factory-method="fixed" c:_0="3"/>
                     <bean factory-bean="pools" factory-method="make"/>"#;
    assert_eq!(
        values(content),
        ["a.Pools.fixed('3') with {}", "&pools.make() with {}"]
    );
    assert!(beans(content).iter().all(|it| it.class.is_none()));
}

#[test]
fn a_child_starts_from_its_parent() {
    let values = values(
        r#"<bean parent="other" p:max="3" c:n="2"/>
           <bean id="base" abstract="true" class="A" p:core="1" p:max="2" c:n="1"/>
           <alias name="base" alias="other"/>"#,
    );
    assert_eq!(
        values,
        ["new A(n='2') with {setCore('1'); setMax('2'); setMax('3')}"]
    );
}

#[test]
fn a_parent_that_the_file_does_not_settle_makes_the_value_unknown() {
    for others in [
        "",
        r#"<bean id="base" abstract="true" parent="child"/>"#,
        r#"<beans profile="a"><bean id="base" abstract="true"/></beans>
           <beans profile="b"><bean id="base" abstract="true"/></beans>"#,
    ] {
        let content = format!(r#"<bean id="child" class="A" parent="base"/>{others}"#);
        assert_eq!(values(&content), ["?(new A() with {})"]);
    }
}

#[test]
fn nested_beans_pass_on_their_profiles_and_laziness() {
    let content = r#"<bean/>
        <beans profile="a,b" default-lazy-init="true"><bean lazy-init="false"/>
        <beans profile="!c" default-lazy-init="default"><bean lazy-init="default"/></beans></beans>"#;
    let places = items(content)
        .into_iter()
        .map(|it| format!("{} {}", it.line, it.profiles.join("&")));
    assert_eq!(Vec::from_iter(places), ["1 ", "2 a,b", "3 a,b&!c"]);
    assert_eq!(
        Vec::from_iter(beans(content).iter().map(|it| it.is_lazy)),
        [false, false, true]
    );
}

#[test]
fn elements_are_known_by_namespace_and_not_by_prefix() {
    let elements = elements(
        r#"<t:executor id="e" pool-size="1-2" queue-capacity=" " rejection-policy="ABORT"/>
           <task:executor xmlns:task="urn:other" id="no"/>
           <t:scheduler id="s"/>
           <t:annotation-driven executor="e" proxy-target-class="true"/>
           <x:component-scan base-package="a.b, c"><x:exclude-filter/></x:component-scan>
           <x:property-placeholder location="a.properties, b.properties"/>
           <import resource="more.xml"/>"#,
    );
    assert_eq!(
        elements,
        [
            r#"Executor { id: "e", pool_size: Some("1-2"), queue_capacity: None, rejection_policy: Some("ABORT") }"#,
            r#"Scheduler { id: "s", pool_size: None }"#,
            r#"AnnotationDriven { executor: Some("e"), proxies_classes: true, is_aspectj: false }"#,
            r#"Scan { packages: ["a.b", "c"], has_filters: true }"#,
            r#"Placeholders { locations: ["a.properties", "b.properties"], order: None, is_optional: false, may_override: false, has_other_properties: false }"#,
            r#"Import("more.xml")"#,
        ]
    );
    assert!(
        parse(r#"<beans xmlns="https://jakarta.ee/xml/ns/jakartaee"/>"#)
            .unwrap()
            .is_none()
    );
}

#[test]
fn a_placeholder_configurer_names_its_files() {
    let elements = elements(
        r#"<bean class="a.PropertySourcesPlaceholderConfigurer">
           <property name="locations"><list><value> a </value><value>b</value></list></property></bean>"#,
    );
    assert!(elements[0].starts_with(r#"Placeholders { locations: ["a", "b"],"#));
}

#[test]
fn a_file_with_a_dtd_is_read() {
    let text = r#"<!DOCTYPE beans PUBLIC "-//SPRING//DTD BEAN//EN" "beans.dtd" [<!ENTITY n "5">]>
                  <beans><bean class="A"><property name="n" value="&n;"/></bean></beans>"#;
    let XmlElement::Bean(bean) = &parse(text).unwrap().unwrap()[0].element else {
        panic!("no bean");
    };
    assert_eq!(show::expr(&bean.value), "new A() with {setN('5')}");
}

#[test]
fn a_bad_file_gives_the_reason_and_none_of_its_text() {
    let repeat = |count, part: &dyn Fn(usize) -> String| (0..count).map(part).collect::<String>();
    let inner_beans = "<bean><property name='a'>".repeat(5000) + &"</property></bean>".repeat(5000);
    let doubling = repeat(30, &|n| {
        let child = format!(
            "<constructor-arg><bean parent='b{}'/></constructor-arg>",
            n + 1
        );
        format!("<bean id='b{n}'>{child}{child}</bean>")
    });
    let attributes = repeat(1001, &|n| format!(" a{n}='1'"));
    let entity = format!("<!DOCTYPE beans [<!ENTITY a '{}'>]>", "a".repeat(9000));
    let too_deep = "line 1 is nested deeper than the limit of 40 levels";
    for (text, reason) in [
        (
            document("\n<bean p:password='a&secret;'/>"),
            "line 2 does not parse",
        ),
        (
            "<beans><bean>".into(),
            "it ends before its elements are closed",
        ),
        (document(&inner_beans), too_deep),
        (
            document(&("<beans>".repeat(5000) + &"</beans>".repeat(5000))),
            too_deep,
        ),
        (
            document(&doubling),
            "its beans inherit far more than the file holds",
        ),
        (
            document(&format!("<bean{attributes}/>")),
            "it has more than the limit of 1000 namespaces, or attributes on one element",
        ),
        (
            entity + &document(&"&a;".repeat(9000)),
            "its entities could expand to more than the limit of 256 MiB",
        ),
    ] {
        assert_eq!(parse(&text).unwrap_err(), reason);
    }
}

#[test]
fn no_mutated_file_makes_the_reader_panic() {
    let sample = document(&format!(
        "{POOL}<bean parent='pool' c:_0='1' factory-method='make'/>"
    ));
    mutation::check(&sample, |text| parse(text).is_ok());
}
