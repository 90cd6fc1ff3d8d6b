<?xml version="1.0" encoding="UTF-8"?>
<jmeterTestPlan version="1.2" properties="5.0" jmeter="5.6.3"><hashTree>
  <TestPlan guiclass="TestBeanGUI" testname="Test Plan"></TestPlan><hashTree>
    <TestFragmentController guiclass="TestBeanGUI" testname="first" enabled="false"></TestFragmentController><hashTree>
      <HeaderManager guiclass="TestBeanGUI" testname="HeaderManager"><collectionProp name="HeaderManager.headers"><elementProp name="" elementType="Header"><stringProp name="Header.name">x-included</stringProp><stringProp name="Header.value">1</stringProp></elementProp></collectionProp></HeaderManager><hashTree/>
      <HTTPSamplerProxy guiclass="TestBeanGUI" testname="/included"><stringProp name="HTTPSampler.path">/included</stringProp></HTTPSamplerProxy><hashTree/>
      <LoopController guiclass="TestBeanGUI" testname="LoopController"><stringProp name="LoopController.loops">2</stringProp><boolProp name="LoopController.continue_forever">true</boolProp></LoopController><hashTree>
        <HTTPSamplerProxy guiclass="TestBeanGUI" testname="/twice"><stringProp name="HTTPSampler.path">/twice</stringProp></HTTPSamplerProxy><hashTree/>
      </hashTree>
    </hashTree>
    <TestFragmentController guiclass="TestBeanGUI" testname="second" enabled="false"></TestFragmentController><hashTree>
      <HTTPSamplerProxy guiclass="TestBeanGUI" testname="/never"><stringProp name="HTTPSampler.path">/never</stringProp></HTTPSamplerProxy><hashTree/>
    </hashTree>
  </hashTree>
</hashTree></jmeterTestPlan>
