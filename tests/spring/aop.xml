<!-- spring-aspects has other aspects too, which need libraries that the experiments do without. -->
<aspectj>
  <aspects>
    <aspect name="org.springframework.scheduling.aspectj.AnnotationAsyncExecutionAspect"/>
  </aspects>
</aspectj>
